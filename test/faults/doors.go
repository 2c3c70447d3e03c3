package faults

import (
	"bytes"
	"encoding/hex"
	"mime/multipart"
	"net/http"

	"github.com/google/uuid"

	"github.com/sluis-gateway/sluis/test/rig"
)

func (c *client) sendInline() {
	fields := rig.Object{"inhoud": c.file.data}
	if c.URL == "" {
		c.create(fields)
	} else {
		c.update(fields)
	}
	c.complete()
	c.unlock()
}

const wrongLock = "00000000000000000000000000000000"

func (c *client) sendParts() {
	draft, early, intrude, lockFirst := c.sometimes(8), c.sometimes(8), c.sometimes(25), c.sometimes(50)
	parts := c.announce().Bestandsdelen
	for _, i := range c.dice.Perm(len(parts)) {
		url, data := parts[i].URL, c.file.data[i*parts[0].Omvang:][:parts[i].Omvang]
		if early {
			c.file.Overwritten = true
			c.want(c.insist(partCall(url, spoilt(data), wrongLock, false)), http.StatusBadRequest)
		}
		if draft {
			c.file.Overwritten = true
			c.want(c.insist(partCall(url, spoilt(data), c.lock, lockFirst)), http.StatusOK)
		}
		put := partCall(url, data, c.lock, lockFirst)
		put.repeatable = true
		c.want(c.insist(put), http.StatusOK)
		if intrude {
			c.file.Intruded = true
			c.want(c.insist(partCall(url, spoilt(data), wrongLock, false)), http.StatusBadRequest)
		}
		c.midway()
	}
	c.unlock()
	c.complete()
}

func partCall(url string, data []byte, lock string, lockFirst bool) call {
	body := bytes.NewBuffer(make([]byte, 0, len(data)+kibibyte))
	form := multipart.NewWriter(body) // which cannot fail on a buffer
	if lockFirst {
		_ = form.WriteField("lock", lock)
	}
	content, _ := form.CreateFormFile("inhoud", "deel.bin")
	_, _ = content.Write(data)
	if !lockFirst {
		_ = form.WriteField("lock", lock)
	}
	_ = form.Close()
	return call{method: http.MethodPut, url: url, body: body.Bytes(), headers: []string{"Content-Type", form.FormDataContentType()}}
}

// stageAnswer tells a device how to send its file.
type stageAnswer struct {
	Tus struct{ Endpoint, Token string }
	Put struct {
		URL     string
		Headers map[string]string
	}
}

func (c *client) sendStaged() {
	url := "/gateway/v1/stages/" + uuid.NewString()
	claim := func(name string, value any) rig.Object {
		return rig.Object{"size": c.file.Size, "sha256": hex.EncodeToString(c.file.Digest[:]), "device": "tablet", name: value}
	}
	staging := claim("parent", rig.Object{"informatieobjecttype": c.site.DocumentType, "bronorganisatie": "000000000"})
	attaching, finish := claim("enkelvoudiginformatieobject", c.newDocument(nil)), func() {}
	if c.URL != "" || c.sometimes(30) {
		finish = c.prepare()
		staging, attaching = claim("parent", rig.Object{"document": c.URL, "lock": c.lock}), claim("document", c.URL)
		attaching["lock"] = c.lock
	}

	var staged stageAnswer
	c.decode(c.want(c.insist(call{method: http.MethodPut, url: url, body: staging}), http.StatusOK), &staged)
	if c.file.Door == StagedTus {
		c.newTransfer(staged.Tus.Endpoint, staged.Tus.Token, c.file.data).run()
	} else {
		c.putStaged(staged)
	}
	c.midway()

	attach := call{method: http.MethodPost, url: url + "/attach", body: attaching}
	a := c.insist(attach)
	// Only a store that does not answer is worth waiting for: the bytes were acknowledged.
	for a.code() == "object-pending" && bytes.Contains(a.Body, []byte("right now")) {
		c.backOff()
		a = c.insist(attach)
	}
	var d document
	c.decode(c.want(a, http.StatusOK), &d)
	c.URL = d.URL
	c.complete()
	finish()
}

func (c *client) putStaged(staged stageAnswer) {
	put := call{method: http.MethodPut, url: staged.Put.URL, body: c.file.data, anonymous: true}
	for name, value := range staged.Put.Headers {
		put.headers = append(put.headers, name, value)
	}
	a := c.insist(put)
	// S3 answers 400 to bytes that were damaged on the way, and 409 to twin writes.
	for c.site.S3 != nil && (a.Status == http.StatusBadRequest || a.Status == http.StatusConflict) {
		c.backOff()
		a = c.insist(put)
	}
	c.want(a, http.StatusOK, http.StatusPreconditionFailed)
}
