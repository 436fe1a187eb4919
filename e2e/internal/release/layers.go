package release

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"quintet.dev/e2e/internal/image"
)

// export reads images from the engine into memory. A layer that they share is compressed once.
func export(ctx context.Context, refs ...string) (images []v1.Image, err error) {
	dir, err := os.MkdirTemp("", "quintet-export-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	archive := filepath.Join(dir, "images.tar")
	if err := image.Save(ctx, archive, refs...); err != nil {
		return nil, err
	}
	loaded := map[v1.Hash]v1.Layer{}
	for _, ref := range refs {
		saved, config, err := readImage(archive, ref)
		if err != nil {
			return nil, err
		}
		var layers []v1.Layer
		for _, id := range config.RootFS.DiffIDs {
			if loaded[id] == nil {
				if loaded[id], err = loadLayer(saved, id); err != nil {
					return nil, err
				}
			}
			layers = append(layers, loaded[id])
		}
		assembled, err := assemble(config, layers)
		if err != nil {
			return nil, err
		}
		images = append(images, assembled)
	}
	return images, nil
}

func readImage(archive, ref string) (v1.Image, *v1.ConfigFile, error) {
	tag, err := name.NewTag(ref)
	if err != nil {
		return nil, nil, err
	}
	found, err := tarball.ImageFromPath(archive, &tag)
	if err != nil {
		return nil, nil, err
	}
	config, err := found.ConfigFile()
	return found, config, err
}

func loadLayer(from v1.Image, id v1.Hash) (v1.Layer, error) {
	layer, err := from.LayerByDiffID(id)
	if err != nil {
		return nil, err
	}
	reader, err := layer.Uncompressed()
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	content, err := io.ReadAll(reader)
	if err != nil {
		return nil, err
	}
	return newLayer(content)
}

func newLayer(content []byte) (v1.Layer, error) {
	return tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil }, tarball.WithCompressedCaching)
}

func assemble(config *v1.ConfigFile, layers []v1.Layer) (v1.Image, error) {
	stacked, err := mutate.AppendLayers(empty.Image, layers...)
	if err != nil {
		return nil, err
	}
	return mutate.ConfigFile(stacked, config)
}

// withProgram turns an operator's image into that of another architecture. All but the program stays as
// the Dockerfile made it, which is sound because the program is static and nothing else in the image runs.
func withProgram(built v1.Image, file, architecture string, program []byte) (v1.Image, error) {
	config, configErr := built.ConfigFile()
	layers, err := built.Layers()
	if err := errors.Join(configErr, err); err != nil {
		return nil, err
	}
	config, layers = config.DeepCopy(), slices.Clone(layers)
	config.Architecture, config.Variant = architecture, ""
	last := len(layers) - 1
	if layers[last], err = replaceFile(layers[last], file, program); err != nil {
		return nil, err
	}
	if config.RootFS.DiffIDs[last], err = layers[last].DiffID(); err != nil {
		return nil, err
	}
	return assemble(config, layers)
}

func replaceFile(layer v1.Layer, file string, content []byte) (v1.Layer, error) {
	reader, err := layer.Uncompressed()
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	entries := tar.NewReader(reader)
	header, err := entries.Next()
	if _, end := entries.Next(); err != nil || header.Name != file || !errors.Is(end, io.EOF) {
		return nil, fmt.Errorf("the last layer must hold /%s alone; see its Dockerfile", file)
	}
	header.Size = int64(len(content))
	var packed bytes.Buffer
	writer := tar.NewWriter(&packed)
	headerErr := writer.WriteHeader(header)
	_, err = writer.Write(content)
	if err := errors.Join(headerErr, err, writer.Close()); err != nil {
		return nil, err
	}
	return newLayer(packed.Bytes())
}
