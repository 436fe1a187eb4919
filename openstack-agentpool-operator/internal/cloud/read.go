package cloud

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/url"

	"github.com/gophercloud/gophercloud/v2"

	"quintet.dev/openstack-agentpool-operator/api/v1alpha1"
	"quintet.dev/shared/conditions"
)

// Reads do not use gophercloud's pagers. Those take a reply without the expected member
// for an empty list, and send the token to whichever host a next link names.

const (
	maxPages     = 1000
	maxItems     = 50000
	maxListBytes = 64 << 20
)

var errUnexpectedReply = errors.New("the reply lacks the expected member")

type document map[string]json.RawMessage

func (d document) decode(member string, into any) error {
	if len(d[member]) == 0 || string(d[member]) == "null" {
		return errUnexpectedReply
	}
	return json.Unmarshal(d[member], into)
}

// appendItems decodes a list item by item, and stops just past maxItems: a short reply can hold millions of empty ones.
func appendItems[T any](all []T, text json.RawMessage) ([]T, error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	if token, _ := decoder.Token(); token != json.Delim('[') {
		return all, errUnexpectedReply
	}
	for len(all) <= maxItems && decoder.More() {
		var item T
		if err := decoder.Decode(&item); err != nil {
			return all, err
		}
		all = append(all, item)
	}
	return all, nil
}

// nextMarker returns where the next page starts, or "" on the last.
func (d document) nextMarker(member string) (string, error) {
	var links []struct{ Rel, Href string }
	if d[member+"_links"] != nil {
		if err := json.Unmarshal(d[member+"_links"], &links); err != nil {
			return "", err
		}
	}
	for _, link := range links {
		if link.Rel != "next" {
			continue
		}
		next, err := url.Parse(link.Href)
		if err != nil || next.Query().Get("marker") == "" {
			return "", errUnexpectedReply
		}
		return next.Query().Get("marker"), nil
	}
	return "", nil
}

// get returns nil if the service itself says that there is no such resource.
func get[T any](ctx context.Context, s *Session, service, member, id string) (*T, error) {
	found := new(T)
	err := s.call(ctx, service, "reading "+member+" "+id, func(ctx context.Context, c *gophercloud.ServiceClient) error {
		var reply document
		if _, err := c.Get(ctx, c.ServiceURL(member+"s", url.PathEscape(id)), &reply, nil); err != nil { //nolint:bodyclose // gophercloud closes it.
			return err
		}
		return reply.decode(member, found)
	})
	if err != nil {
		return nil, ignoreAbsent(err)
	}
	return found, nil
}

func ignoreAbsent(err error) error {
	if asFailure(err).absent {
		return nil
	}
	return err
}

// list reads every page. Services ignore filters that they do not know, so callers check what comes back.
func list[T any](ctx context.Context, s *Session, service, path, member string, query url.Values) ([]T, error) {
	var all []T
	for page, size := 0, 0; page < maxPages && size < maxListBytes; page++ {
		var marker string
		err := s.call(ctx, service, "listing "+member, func(ctx context.Context, c *gophercloud.ServiceClient) (err error) {
			var reply document
			if _, err = c.Get(ctx, c.ServiceURL(path)+"?"+query.Encode(), &reply, nil); err != nil { //nolint:bodyclose // gophercloud closes it.
				return err
			}
			before := len(all)
			size += len(reply[member])
			if all, err = appendItems(all, reply[member]); err == nil && len(all) > before {
				marker, err = reply.nextMarker(member)
			}
			return err
		})
		if len(all) > maxItems {
			break
		}
		if err != nil || marker == "" {
			return all, err
		}
		if marker == query.Get("marker") {
			break
		}
		query.Set("marker", marker)
	}
	return nil, conditions.Waiting(v1alpha1.ReasonOpenStackRequestFailed, "%s: the list of %s does not end", service, member)
}
