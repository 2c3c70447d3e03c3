import type { AuditEntry, Doc, DownloadLink, Filing, OpenUpload, Page, UploadToken } from "./model";
import { call, signedInAs } from "./session";

const documents = "documenten/api/v1/enkelvoudiginformatieobjecten";
const gateway = "gateway/v1";

export function listDocuments(query: Record<string, string>): Promise<Page<Doc>> {
  return call("GET", `${documents}?${new URLSearchParams(query)}`);
}

export function getDocument(id: string, query: Record<string, string> = {}): Promise<Doc> {
  return call("GET", `${documents}/${id}?${new URLSearchParams(query)}`);
}

/** Given a file, the document is announced with its size and comes back locked. */
export function createDocument(filing: Filing, title: string, file?: File): Promise<Doc> {
  return call("POST", documents, {
    ...filing,
    titel: clip(title, 200),
    auteur: clip(signedInAs(), 200),
    creatiedatum: new Date().toLocaleDateString("sv"), // Sweden writes dates as YYYY-MM-DD.
    taal: "dut",
    ...(file && { bestandsnaam: clip(file.name, 255), formaat: file.type, bestandsomvang: file.size }),
  });
}

export function updateDocument(id: string, lock: string, changes: object): Promise<Doc> {
  return call("PATCH", `${documents}/${id}`, { ...changes, lock });
}

export function deleteDocument(id: string): Promise<void> {
  return call("DELETE", `${documents}/${id}`);
}

export function lockDocument(id: string): Promise<{ lock: string }> {
  return call("POST", `${documents}/${id}/lock`, {});
}

export function unlockDocument(id: string, lock: string): Promise<void> {
  return call("POST", `${documents}/${id}/unlock`, { lock });
}

export function forceUnlock(id: string): Promise<void> {
  return call("POST", `${documents}/${id}/unlock`, {});
}

export function getAuditTrail(id: string): Promise<AuditEntry[]> {
  return call("GET", `${documents}/${id}/audittrail`);
}

/** The upload unlocks the document when it finishes. */
export function createUploadToken(id: string, lock: string, days: number): Promise<UploadToken> {
  return call("POST", `${gateway}/upload-tokens`, {
    document: id,
    lock,
    unlock: true,
    expiresIn: days * 86_400,
  });
}

export function createDownloadLink(id: string, versie: number): Promise<DownloadLink> {
  return call("POST", `${gateway}/download-links`, { document: id, versie });
}

/** This reads the gateway's own records. A tus HEAD would interrupt the upload that it asks about. */
export function listOpenUploads(query: string): Promise<Omit<Page<OpenUpload>, "count">> {
  return call("GET", `${gateway}/uploads?${query}`);
}

function clip(text: string, characters: number): string {
  return Array.from(text).slice(0, characters).join("");
}
