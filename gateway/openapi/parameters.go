package openapi

import "github.com/sluis-gateway/sluis/registry"

var (
	relatedObject = term{text: "Only documents that are related to this object.", format: "uri"}
	relatedType   = term{text: "Only documents that are related to an object of this kind.", values: registry.ObjectTypes}
)

func moment(text string) term { return term{text: text, format: "date-time"} }

var parameterTerms = map[string]term{
	"path.entry": {text: "The entry's UUID.", format: "uuid"},
	"path.link":  {text: "The signed part of the URL, as it was given."},

	"expand": {text: "Linked resources to include, as dotted paths with commas between them, such as `informatieobjecttype.catalogus`."},

	"query.page":          {text: "The page, from 1.", jsonType: "integer"},
	"query.pageSize":      {text: "Results on a page: 100 if left out, and 500 at most.", jsonType: "integer"},
	"query.versie":        {text: "Exactly this version.", jsonType: "integer"},
	"query.registratieOp": moment("The last version that was made by this time."),
	"query.ordering": {text: "One or more of `auteur`, `bestandsomvang`, `creatiedatum`, `formaat`, `status`, `titel` and " +
		"`vertrouwelijkheidaanduiding`; a `-` in front reverses. Without it, the order is that of creation."},

	"query.identificatie":                        {text: "Only documents with exactly this identificatie."},
	"query.bronorganisatie":                      {text: "Only documents of this organisation."},
	"query.trefwoorden":                          {text: "Only documents with all of these keywords, with commas between them."},
	"query.trefwoorden__overlap":                 {text: "Only documents with any of these keywords."},
	"query.objectinformatieobjecten_object":      relatedObject,
	"query.objectinformatieobjecten__object":     relatedObject,
	"query.objectinformatieobjecten_objectType":  relatedType,
	"query.objectinformatieobjecten__objectType": relatedType,
	"query.titel":                                {text: "Text that the title has, in any case."},
	"query.auteur":                               {text: "Text that the author has, in any case."},
	"query.beschrijving":                         {text: "Text that the description has, in any case."},
	"query.creatiedatum__gte":                    {text: "Only documents of this day or later.", format: "date"},
	"query.creatiedatum__lte":                    {text: "Only documents of this day or earlier.", format: "date"},
	"query.informatieobjecttype":                 {text: "Only documents of this type.", format: "uri"},
	"query.vertrouwelijkheidaanduiding":          {text: "Only documents of these levels, with commas between them."},
	"query.locked":                               {text: "Only documents that are locked, or that are not.", jsonType: "boolean"},

	"query.informatieobject": {text: "Only those of this document.", format: "uri"},
	"query.object":           {text: "Only those of this object.", format: "uri"},
	"query.betrokkene":       {text: "Only those of this party.", format: "uri"},
	"query.aardRelatie":      {text: "Only those in which the party has this role.", values: registry.DispatchRoles},
	"query.startdatum__lt":   moment("Beginning before this time."),
	"query.startdatum__lte":  moment("Beginning at this time or before."),
	"query.startdatum__gt":   moment("Beginning after this time."),
	"query.startdatum__gte":  moment("Beginning at this time or after."),
	"query.einddatum__lt":    moment("Ending before this time."),
	"query.einddatum__lte":   moment("Ending at this time or before."),
	"query.einddatum__gt":    moment("Ending after this time."),
	"query.einddatum__gte":   moment("Ending at this time or after."),

	"query.document": {text: "Only uploads for the document with this UUID.", format: "uuid"},
	"query.before":   {text: "Continue after this upload; `next` sets it.", format: "uuid"},

	"API-version":         {text: "The version of the standard."},
	"Content-Disposition": {text: "An attachment, named after `bestandsnaam`."},
	"Content-Range":       {text: "Which bytes these are."},
	"ETag":                {text: "A tag that changes whenever the answer does."},
	"If-None-Match":       {text: "Tags of answers that the client has already."},
	"If-Range":            {text: "Honour `Range` only if the file still has this tag."},
	"Location":            {text: "The new resource's URL.", format: "uri"},
	"Range":               {text: "One range of bytes."},
	"X-Audit-Toelichting": {text: "A reason for the audit trail."},
}
