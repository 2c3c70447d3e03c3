package openapi

import (
	"net/http"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/sluis-gateway/sluis/gateway/api"
	"github.com/sluis-gateway/sluis/registry"
)

// These types stand for request bodies, which the registry reads member by member.
type (
	underLock struct {
		Document string `json:"document"`
		Lock     string `json:"lock"`
	}
	tokenRequest struct {
		underLock
		Unlock    bool  `json:"unlock"`
		ExpiresIn int64 `json:"expiresIn"`
	}
	fileClaim struct {
		Size   int64  `json:"size"`
		SHA256 string `json:"sha256"`
		Device string `json:"device"`
	}
	stageRequest struct {
		fileClaim
		Parent struct {
			Type         string `json:"informatieobjecttype"`
			Organisation string `json:"bronorganisatie"`
			underLock
		} `json:"parent"`
	}
	attachRequest struct {
		fileClaim
		New registry.Metadata `json:"enkelvoudiginformatieobject"`
		underLock
	}
	linkRequest struct {
		Document string `json:"document"`
		Version  int    `json:"versie"`
	}
)

var noDocument = answer{status: http.StatusNotFound, meaning: "There is no such document."}

func describeGateway(publicURL string) (*openapi3.T, error) {
	b := newBuilder(&openapi3.Info{
		Title: "Sluis gateway API", Version: "1",
		Description: "What Sluis adds to the Documenten API. Resumable uploads go to `" + publicURL + "/files/`, which speaks tus 1.0.0.",
	}, publicURL+api.Root)
	b.refusals = []answer{
		{status: http.StatusUnauthorized, meaning: "The token or the link is missing, wrong or expired."},
		{status: http.StatusForbidden, meaning: "The grant is missing, or the lock is another."},
	}
	b.add(operation{
		id: "me", route: "GET /me", summary: "Tell what the token allows",
		answers: []answer{ok("The caller.", b.output("Me", api.Me{}))},
	}, operation{
		id: "uploads_list", route: "GET /uploads", summary: "List open uploads", details: "Asking interrupts no upload.",
		query: []string{"document", "before"}, answers: []answer{ok("Those that the caller may see, newest first.", b.output("UploadList", api.UploadList{}))},
	})
	b.addTokens()
	b.addStages()
	b.addLinks()
	return b.T, b.err
}

func (b *builder) addTokens() {
	b.add(operation{
		id: "upload_token_create", route: "POST /upload-tokens", summary: "Get a token for a browser",
		details: "It is good for tus uploads under this one lock, and reveals neither a secret nor the lock's ID.",
		body:    asJSON(b.input("TokenRequest", tokenRequest{}, "document", "lock")),
		answers: []answer{created("The token.", b.output("UploadToken", api.UploadToken{})), noDocument},
	}, operation{
		id: "upload_token_current", route: "GET /upload-tokens/current", summary: "Tell how an upload stands",
		details: "The bearer token is an upload token here.",
		answers: []answer{ok("The state of the token's upload.", b.output("TokenStatus", api.TokenStatus{}))},
	})
}

func (b *builder) addStages() {
	b.add(operation{
		id: "stage_put", route: "PUT /stages/{uuid}", summary: "Declare a file before its document exists",
		details: "The client chooses the UUID. Repeating the call gives fresh URLs, costs no quota and does not extend the expiry.",
		body:    asJSON(b.input("StageRequest", stageRequest{}, "size", "sha256", "device", "parent")),
		answers: []answer{
			ok("The ways to send the bytes.", b.output("Stage", api.Stage{})), overQuota,
			{status: http.StatusConflict, meaning: "`object-pending`: the stage has expired, and can be made again once it is swept."},
			{status: http.StatusUnprocessableEntity, meaning: "The UUID belongs to other bytes, another uploader or a document."},
		},
	}, operation{
		id: "stage_attach", route: "POST /stages/{uuid}/attach", summary: "Make a staged file a document's content",
		details: "Give `enkelvoudiginformatieobject` for a new document, or else `document` and `lock`. A replay returns the same document.",
		body:    asJSON(b.input("AttachRequest", attachRequest{}, "size", "sha256", "device")),
		answers: []answer{
			ok("The document.", b.document()),
			{status: http.StatusConflict, meaning: "`object-pending`: the stage or its bytes are missing, or the store does not answer."},
			{status: http.StatusUnprocessableEntity, meaning: "`object-invalid`: the request differs from the stage, which is unchanged."},
		},
	}, operation{
		id: "object_put", route: "PUT /objects/{link}", summary: "Send a staged file", signed: true,
		details: "A stage's `put.url` leads here if clients cannot reach the store themselves.", body: asBytes(),
		answers: []answer{
			{status: http.StatusOK, meaning: "Stored."}, gone,
			{status: http.StatusForbidden, meaning: "The link is wrong or expired, or for another length."},
			{status: http.StatusPreconditionFailed, meaning: "The file has arrived already."},
		},
	})
}

func (b *builder) addLinks() {
	b.add(operation{
		id: "download_link_create", route: "POST /download-links", summary: "Get a link to a file that lasts five minutes",
		details: needs(registry.ScopeRead), body: asJSON(b.input("LinkRequest", linkRequest{}, "document")),
		answers: []answer{
			created("The link.", b.output("DownloadLink", api.DownloadLink{})), noDocument,
			{status: http.StatusConflict, meaning: "This version has no file, or not yet."},
		},
	})
	b.add(withHead(operation{
		id: "download", route: "GET /downloads/{link}", summary: "Follow a download link", signed: true,
		details: "A download link leads here if clients cannot reach the store themselves.",
		headers: fileHeaders, answers: fileAnswers,
	}, "download_headers")...)
}
