package openapi

import (
	"maps"

	"github.com/sluis-gateway/sluis/registry"
)

// glossary explains every member, parameter and header. A key with a dot holds
// for one schema, or one kind of parameter, only.
var glossary = merge(documentTerms, relatedTerms, auditTerms, gatewayTerms, commonTerms, parameterTerms)

func merge(parts ...map[string]term) map[string]term {
	all := map[string]term{}
	for _, part := range parts {
		maps.Copy(all, part)
	}
	return all
}

func names[S ~string](values ...S) (texts []string) {
	for _, value := range values {
		texts = append(texts, string(value))
	}
	return texts
}

var (
	levels        = names(registry.Levels...)
	inlineContent = term{text: "The file in base64, in a body of up to 4 GiB. Null or empty if it follows later, or if there is none."}
)

var documentTerms = map[string]term{
	"identificatie":               {text: "Unique within the organisation. Made up by the gateway if left out.", length: 40},
	"bronorganisatie":             {text: "The RSIN of the organisation that keeps the document.", length: 9, exact: true, needed: true},
	"creatiedatum":                {text: "The day on which the document came about.", format: "date", needed: true},
	"titel":                       {text: "The document's title.", length: 200, needed: true},
	"vertrouwelijkheidaanduiding": {text: "How confidential it is. A new document takes that of its type if left out.", values: levels},
	"isGereedVoorPublicatie":      {text: "Clients that are limited to publishable documents see it only if this is true."},
	"tonenAanInitiator":           {text: "Whether the person who started the case may be shown it."},
	"auteur":                      {text: "Who made it.", length: 200, needed: true},
	"status":                      {text: "How final it is. The first two do not go with an `ontvangstdatum`.", values: append(names(registry.Statuses...), "")},
	"inhoudIsVervallen":           {text: "Whether what it says no longer applies."},
	"formaat":                     {text: "The file's media type.", length: 255},
	"taal":                        {text: "Its language, in three letters, such as `dut`.", length: 3, exact: true, needed: true},
	"bestandsnaam":                {text: "The name under which the file is downloaded.", length: 255},
	"link":                        {text: "A URL where the content can be had elsewhere, or empty.", length: 200},
	"beschrijving":                {text: "What it is about.", length: 1000},
	"ontvangstdatum":              {text: "The day on which it came in.", format: "date"},
	"verzenddatum":                {text: "The day on which it went out.", format: "date"},
	"indicatieGebruiksrecht":      {text: "True while it has gebruiksrechten, false if its use is free, null if nobody has said."},
	"verschijningsvorm":           {text: "What about its layout must be kept.", length: 20_000},
	"ondertekening":               {text: "How and when it was signed."},
	"soort":                       {text: "The kind of signature.", values: registry.SignatureKinds, needed: true},
	"datum":                       {text: "The day on which this was done.", format: "date", needed: true},
	"integriteit":                 {text: "The client's own note of a checksum. The gateway does not test it."},
	"algoritme":                   {text: "How the checksum was computed.", values: registry.Algorithms, needed: true},
	"waarde":                      {text: "The checksum.", length: 128, needed: true},
	"informatieobjecttype":        {text: "The URL of a published document type.", format: "uri", length: 200, needed: true},
	"trefwoorden":                 {text: "Words to find it by."},
	"versie":                      {text: "Counts from 1, and rises with each PUT or PATCH."},
	"beginRegistratie":            {text: "When this version was made."},
	"inhoud":                      {text: "Where to download this version's file. Null while there is none.", format: "uri", omittable: true},
	"bestandsomvang":              {text: "The size of the file in bytes, or of the one that is announced.", omittable: true},
	"locked":                      {text: "Whether someone holds the document's lock."},
	"lock":                        {text: "The lock's ID. In an answer it is empty for everyone but the uploader who took the lock."},
	"bestandsdelen":               {text: "The parts in which the announced file can be sent, in order."},
	"volgnummer":                  {text: "The part's place in the file, from 1."},
	"omvang":                      {text: "How many bytes the part must have."},
	"voltooid":                    {text: "Whether it has arrived."},
	"uuid__in":                    {text: "The UUIDs of the documents to search among."},

	"NewDocument.inhoud":     inlineContent,
	"DocumentUpdate.inhoud":  inlineContent,
	"DocumentChanges.inhoud": inlineContent,
	"PartForm.inhoud":        {text: "The part's bytes.", format: "binary"},
	"Search.identificatie":   {text: "Only documents with exactly this identificatie."},
	"Search.bronorganisatie": {text: "Only documents of this organisation."},
}

var relatedTerms = map[string]term{
	"informatieobject":        {text: "The URL of the document.", format: "uri", needed: true},
	"startdatum":              {text: "When the conditions begin to apply. A time without a zone is UTC.", needed: true},
	"einddatum":               {text: "When they cease to."},
	"omschrijvingVoorwaarden": {text: "The conditions of use.", length: 20_000, needed: true},
	"object":                  {text: "The URL of the zaak, besluit or verzoek.", format: "uri", length: 1000, needed: true},
	"objectType":              {text: "Which of those it is.", values: registry.ObjectTypes, needed: true},

	"betrokkene":                      {text: "The URL of the party that sent or got the document.", format: "uri", length: 200, needed: true},
	"aardRelatie":                     {text: "Whether that party is the sender or the addressee.", values: registry.DispatchRoles, needed: true},
	"toelichting":                     {text: "A remark.", length: 200},
	"contactPersoon":                  {text: "The URL of the contact person.", format: "uri", length: 1000, needed: true},
	"contactpersoonnaam":              {text: "That person's name.", length: 40},
	"binnenlandsCorrespondentieadres": {text: "A street address in the Netherlands."},
	"naamOpenbareRuimte":              {text: "The street.", length: 80, needed: true},
	"huisnummer":                      {text: "The house number, from 1 to 99999.", needed: true},
	"huisletter":                      {text: "The letter after the number.", length: 1},
	"huisnummerToevoeging":            {text: "What follows number and letter.", length: 4},
	"postcode":                        {text: "As `1234AB`."},
	"woonplaatsnaam":                  {text: "The town.", length: 80, needed: true},
	"buitenlandsCorrespondentieadres": {text: "An address abroad."},
	"adresBuitenland1":                {text: "Its first line.", length: 35, needed: true},
	"adresBuitenland2":                {text: "Its second line.", length: 35},
	"adresBuitenland3":                {text: "Its third line.", length: 35},
	"landPostadres":                   {text: "The URL of the country.", format: "uri", length: 200, needed: true},
	"correspondentiePostadres":        {text: "A post box or a freepost number."},
	"postBusOfAntwoordnummer":         {text: "The number, from 1 to 9999.", needed: true},
	"postadresPostcode":               {text: "As `1234AB`.", needed: true},
	"postadresType":                   {text: "Which of the two it is.", values: registry.PostBoxKinds, needed: true},
	"faxnummer":                       {text: "A fax number.", length: 15, nullable: true},
	"emailadres":                      {text: "An e-mail address.", length: 100, nullable: true},
	"mijnOverheid":                    {text: "Whether it went through MijnOverheid."},
	"telefoonnummer":                  {text: "A telephone number.", length: 15, nullable: true},
}

var auditTerms = map[string]term{
	"uuid":               {text: "The UUID that ends the resource's URL.", format: "uuid"},
	"bron":               {text: "The component that made the entry.", values: []string{"drc"}},
	"applicatieId":       {text: "The client that made the change."},
	"applicatieWeergave": {text: "That client's label."},
	"gebruikersId":       {text: "The token's `user_id`."},
	"gebruikersWeergave": {text: "The token's `user_representation`."},
	"actie":              {text: "What was done, such as `create` or `partial_update`."},
	"actieWeergave":      {text: "The same in words."},
	"resultaat":          {text: "The HTTP status of the change."},
	"hoofdObject":        {text: "The URL of the document.", format: "uri"},
	"resource":           {text: "The kind of resource that changed."},
	"resourceUrl":        {text: "Its URL.", format: "uri"},
	"resourceWeergave":   {text: "A label for it."},
	"aanmaakdatum":       {text: "When it changed."},
	"wijzigingen":        {text: "The resource before and after."},
	"oud":                {text: "Null for a create.", jsonType: "object", nullable: true},
	"nieuw":              {text: "Null for a delete.", jsonType: "object", nullable: true},

	"AuditEntry.toelichting": {text: "The request's `X-Audit-Toelichting`."},
}

var gatewayTerms = map[string]term{
	"clientId":                       {text: "The token's `client_id`."},
	"userId":                         {text: "The token's `user_id`."},
	"userName":                       {text: "The token's `user_representation`."},
	"all":                            {text: "Whether the client may do everything, whatever its grants."},
	"grants":                         {text: "What the client may do, per document type."},
	"scopes":                         {text: "The scopes that this grant gives."},
	"maxVertrouwelijkheidaanduiding": {text: "The highest level that it reaches.", values: levels},
	"documentTypes":                  {text: "The gateway's own document types that the client has a grant for."},
	"omschrijving":                   {text: "The type's name."},
	"maxSize":                        {text: "The largest file that the gateway takes, in bytes."},

	"document":  {text: "A document's UUID or URL."},
	"unlock":    {text: "Whether to unlock the document when the upload finishes."},
	"expiresIn": {text: "How many seconds the token lasts; a day if left out."},
	"expiresAt": {text: "When this stops working."},
	"token":     {text: "The bearer token for tus requests."},
	"endpoint":  {text: "Where tus uploads are created. It differs per lock and per stage.", format: "uri"},
	"page":      {text: "A page on which a person can upload with this token.", format: "uri"},
	"state": {text: "How the upload stands.", values: names(
		registry.ReceiptWaiting, registry.ReceiptUploading, registry.ReceiptComplete, registry.ReceiptRevoked)},
	"offset":   {text: "How many bytes are safely stored."},
	"filename": {text: "The name that the upload gave."},

	"size":                        {text: "The file's size in bytes."},
	"sha256":                      {text: "The file's SHA-256, in hex.", length: 64, exact: true},
	"device":                      {text: "A name for the device that has the file.", length: 200},
	"parent":                      {text: "What allows the stage: a type and an organisation, or else a document and its lock."},
	"tus":                         {text: "The resumable way in."},
	"put":                         {text: "One PUT of exactly these bytes. Offered up to 100 MiB."},
	"headers":                     {text: "The headers that the PUT must have."},
	"enkelvoudiginformatieobject": {text: "The new document, as for a create but without content."},

	"id":        {text: "The upload's UUID."},
	"door":      {text: "The way in which the bytes come.", values: []string{registry.DoorParts, registry.DoorTus, registry.DoorPartial, registry.DoorStaged}},
	"received":  {text: "How many bytes are safely stored."},
	"createdAt": {text: "When the upload began."},

	"StageRequest.informatieobjecttype": {text: "The type of the document to come.", format: "uri"},
	"StageRequest.bronorganisatie":      {text: "Its organisation."},
	"LinkRequest.versie":                {text: "The version; the current one if left out."},
}

var commonTerms = map[string]term{
	"url":      {text: "Its address.", format: "uri"},
	"_expand":  {text: "The resources that `expand` asked for, by the member that links to them."},
	"count":    {text: "How many there are on all pages together."},
	"next":     {text: "The next page, if any.", format: "uri"},
	"previous": {text: "The page before, if any.", format: "uri"},
	"results":  {text: "This page."},

	"Problem.type":          {text: "Always `about:blank`; go by `code`."},
	"Problem.code":          {text: "What went wrong, for programs."},
	"Problem.title":         {text: "The name of the status."},
	"Problem.status":        {text: "The HTTP status."},
	"Problem.detail":        {text: "What went wrong, for people."},
	"Problem.instance":      {text: "The request's ID, by which the log knows it."},
	"Problem.invalidParams": {text: "The faults per member or parameter. Every 400 has this list."},
	"Problem.name":          {text: "The member, with dots if it is nested, or `nonFieldErrors`."},
	"Problem.reason":        {text: "What is wrong with it, for people."},
}
