package cloudtest

import (
	"crypto/sha512"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
)

func refuse(w http.ResponseWriter, status int, text string) {
	reply(w, status, "badRequest", message{Message: text})
}

func (s *State) overQuota(w http.ResponseWriter, plural string) bool {
	if limit, ok := s.Quota[plural]; !ok || len(s.Items[plural]) < limit {
		return false
	}
	switch plural {
	case "servers":
		reply(w, http.StatusForbidden, "forbidden", message{Message: "Quota exceeded for instances"})
	case "ports":
		reply(w, http.StatusConflict, "NeutronError", message{Type: "OverQuota", Message: "No more ports"})
	default:
		reply(w, http.StatusRequestEntityTooLarge, "overLimit", message{Message: "No more " + plural})
	}
	return true
}

func (s *State) create(w http.ResponseWriter, r *http.Request, plural string) {
	var (
		item    Item
		wrapped map[string]Item
	)
	singular, status := strings.TrimSuffix(plural, "s"), http.StatusAccepted
	body, _ := io.ReadAll(r.Body)
	if json.Unmarshal(body, &wrapped) == nil {
		item = wrapped[singular]
	} else if json.Unmarshal(body, &item) != nil {
		refuse(w, http.StatusBadRequest, "Malformed request")
		return
	}
	if s.overQuota(w, plural) {
		return
	}
	item.Hidden = s.Hide
	switch plural {
	case "images":
		if slices.Contains(s.usedImageIDs, item.ID) {
			refuse(w, http.StatusConflict, "The ID is taken")
			return
		}
		s.usedImageIDs, item.Status, status = append(s.usedImageIDs, item.ID), "queued", http.StatusCreated
	case "ports":
		item.Tags, item.MAC, status = nil, fmt.Sprintf("fa:16:3e:00:%02x:%02x", len(s.Calls)>>8&255, len(s.Calls)&255), http.StatusCreated
	case "volumes":
		if image := s.Items["images"][item.ImageRef]; item.ImageRef != "" && (image == nil || image.Status != "active") {
			refuse(w, http.StatusBadRequest, "The image is not active")
			return
		}
		item.Status, item.Next, item.Bootable = "creating", []string{"available"}, fmt.Sprint(item.ImageRef != "")
	case "servers":
		s.createServer(w, item)
		return
	}
	reply(w, status, singular, s.Add(plural, item))
}

func (s *State) createServer(w http.ResponseWriter, request Item) {
	port := s.Items["ports"][request.Networks[0].Port]
	if port == nil || port.DeviceID != "" {
		refuse(w, http.StatusConflict, "The port is in use")
		return
	}
	for _, device := range request.Devices {
		if volume := s.Items["volumes"][device.UUID]; volume == nil || volume.Status != "available" || volume.Bootable != "true" {
			refuse(w, http.StatusBadRequest, "A block device is not bootable, or not available")
			return
		}
	}
	server := s.Add("servers", request)
	server.Status, server.Next = "BUILD", []string{"ACTIVE"}
	for _, device := range server.Devices {
		volume := s.Items["volumes"][device.UUID]
		if volume.Status = "reserved"; !s.NoValidHost {
			volume.Status, volume.Attachments = "in-use", []link{{ServerID: server.ID}}
		}
		server.Volumes = append(server.Volumes, link{ID: volume.ID})
	}
	if s.NoValidHost {
		server.Next, server.Fault.Message = []string{"ERROR"}, "No valid host was found. Asked http://placement.invalid/?token=marker-fault"
	} else {
		port.DeviceID, server.Addresses = server.ID, map[string][]link{"workers": {{}}}
	}
	reply(w, http.StatusAccepted, "server", link{ID: server.ID})
}

func (s *State) act(w http.ResponseWriter, r *http.Request, plural string, item *Item) {
	switch plural {
	case "ports":
		_ = json.NewDecoder(r.Body).Decode(item)
		reply(w, http.StatusOK, "tags", item.Tags)
	case "volumes":
		item.Bootable = "true"
	case "servers":
		s.destroyServer(item)
		w.WriteHeader(http.StatusAccepted)
	case "images":
		hash := sha512.New()
		size, err := io.Copy(hash, r.Body)
		if err != nil || item.Status != "queued" {
			refuse(w, http.StatusConflict, "The upload failed")
			return
		}
		item.Status, item.Size, item.HashAlgorithm, item.Hash = "active", size, "sha512", fmt.Sprintf("%x", hash.Sum(nil))
		w.WriteHeader(http.StatusNoContent)
	}
}

func (s *State) destroyServer(server *Item) {
	for _, attached := range server.Volumes {
		if volume := s.Items["volumes"][attached.ID]; volume != nil {
			volume.Attachments, volume.Next = nil, append(slices.Repeat([]string{"detaching"}, s.Detaching), "available")
			volume.read()
		}
	}
	for _, port := range s.Items["ports"] {
		if port.DeviceID == server.ID {
			port.DeviceID = ""
		}
	}
	delete(s.Items["servers"], server.ID)
}

func (s *State) delete(w http.ResponseWriter, plural string, item *Item) {
	hasSnapshot := false
	for _, snapshot := range s.Items["snapshots"] {
		hasSnapshot = hasSnapshot || snapshot.VolumeID == item.ID
	}
	switch {
	case plural == "servers" && s.SoftDelete:
		item.Status = "SOFT_DELETED"
	case plural == "servers":
		s.destroyServer(item)
	case plural == "volumes" && (hasSnapshot || (item.Status != "available" && item.Status != "error")):
		refuse(w, http.StatusBadRequest, "The volume is busy")
		return
	case plural == "attachments":
		s.Items["volumes"][item.VolumeID].Status = "available"
		delete(s.Items[plural], item.ID)
		return
	default:
		delete(s.Items[plural], item.ID)
	}
	w.WriteHeader(http.StatusNoContent)
}
