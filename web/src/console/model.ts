// The parts of the Documenten API and the gateway API that the console reads.

/** From low to high. */
export const levels = [
  "openbaar",
  "beperkt_openbaar",
  "intern",
  "zaakvertrouwelijk",
  "vertrouwelijk",
  "confidentieel",
  "geheim",
  "zeer_geheim",
] as const;
export type Level = (typeof levels)[number];

export const statuses = ["in_bewerking", "ter_vaststelling", "definitief", "gearchiveerd"] as const;

export type Scope =
  | "documenten.lezen"
  | "documenten.aanmaken"
  | "documenten.bijwerken"
  | "documenten.geforceerd-bijwerken"
  | "documenten.verwijderen"
  | "documenten.lock"
  | "documenten.geforceerd-unlock"
  | "audittrails.lezen";

/** The two properties of a document that grants are about. */
export interface Classification {
  informatieobjecttype: string;
  vertrouwelijkheidaanduiding: Level;
}

/** Where new documents are filed. */
export interface Filing {
  bronorganisatie: string;
  informatieobjecttype: string;
  /** Left empty, the registry takes the type's level. */
  vertrouwelijkheidaanduiding: Level | "";
}

export interface Metadata extends Classification {
  bronorganisatie: string;
  titel: string;
  auteur: string;
  beschrijving: string;
  creatiedatum: string;
  taal: string;
  status: (typeof statuses)[number] | "";
  trefwoorden: string[];
  bestandsnaam: string;
}

export interface Doc extends Metadata {
  url: string;
  identificatie: string;
  versie: number;
  beginRegistratie: string;
  formaat: string;
  inhoud?: string | null;
  bestandsomvang?: number | null;
  locked: boolean;
  bestandsdelen: { lock: string }[];
  _expand?: { informatieobjecttype?: { omschrijving?: string } };
}

export interface Page<T> {
  count: number;
  next: string | null;
  results: T[];
}

export interface AuditEntry {
  uuid: string;
  aanmaakdatum: string;
  actie: string;
  resource: string;
  applicatieId: string;
  applicatieWeergave: string;
  gebruikersId: string;
  gebruikersWeergave: string;
  toelichting: string;
  wijzigingen: { oud: Record<string, unknown> | null; nieuw: Record<string, unknown> | null };
}

export interface Me {
  clientId: string;
  userId: string;
  userName: string;
  all: boolean;
  grants: { scopes: Scope[]; informatieobjecttype: string; maxVertrouwelijkheidaanduiding: Level }[];
  documentTypes: { url: string; omschrijving: string; vertrouwelijkheidaanduiding: Level }[];
  maxSize: number;
}

export interface OpenUpload {
  id: string;
  door: string;
  document: string | null;
  titel: string;
  clientId: string;
  userId: string;
  size: number | null;
  received: number;
  createdAt: string;
  expiresAt: string;
}

export interface UploadToken {
  token: string;
  endpoint: string;
  page: string;
  expiresAt: string;
}

export interface DownloadLink {
  url: string;
  sha256?: string | null;
}

/** The UUID that ends a resource's URL. */
export function idOf(url: string): string {
  return url.slice(url.lastIndexOf("/") + 1);
}
