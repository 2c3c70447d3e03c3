import { expect } from "@playwright/test";
import { randomUUID } from "node:crypto";
import type { Doc, UploadToken } from "../../src/console/model";
import type { Status } from "../../src/upload/link";

/** Set by the Go test that started the gateway. */
export const gateway: { url: string; documentType: string; control: string } = JSON.parse(
  process.env.SLUIS_TEST_GATEWAY ?? "",
);

/** The browser resolves this name to the gateway, and does not take it for a secure origin. */
export const gatewayAlias = "sluis.test";

export const documents = "documenten/api/v1/enkelvoudiginformatieobjecten";

async function control(path: string): Promise<string> {
  const response = await fetch(`${gateway.control}/${path}`, { method: "POST" });
  expect(response.status).toBe(200);
  return response.text();
}

export const unplugBrowser = () => control("unplug");
export const plugInBrowser = () => control("plug");
export const killGateway = () => control("kill");
export const startGateway = () => control("start");

/** A client of the API. Each is a new uploader, with a quota of its own. */
export class Client {
  private constructor(
    readonly token: string,
    readonly user: string,
  ) {}

  static async of(client: string, ttl = "1h"): Promise<Client> {
    const user = `clerk-${randomUUID().slice(0, 4)}`;
    return new Client(await control(`token?${new URLSearchParams({ client, user, ttl })}`), user);
  }

  async call<T>(method: string, path: string, body?: object): Promise<T> {
    const response = await send(this.token, method, path, body);
    const answer = await response.text();
    expect(response.ok, `${method} ${path}: ${answer}`).toBe(true);
    return answer && JSON.parse(answer);
  }

  /** Makes a document. With `bestandsomvang` and no `inhoud` it comes back locked. */
  create(fields: object = {}): Promise<Doc & { lock: string }> {
    return this.call("POST", documents, {
      bronorganisatie: "000000000",
      creatiedatum: "2026-03-14",
      titel: "Building permit drawings",
      auteur: "Permits desk",
      taal: "dut",
      informatieobjecttype: gateway.documentType,
      ...fields,
    });
  }

  store(content: Buffer, fields: object = {}): Promise<Doc> {
    return this.create({ bestandsnaam: "drawings.pdf", inhoud: content.toString("base64"), ...fields });
  }

  /** Makes a locked document, announcing `bestandsomvang` if that is given, and a link to fill it. */
  async request(fields: object = {}): Promise<{ doc: Doc; lock: string; link: UploadToken }> {
    const doc = await this.create(fields);
    const { lock } = doc.locked ? doc : await this.call<{ lock: string }>("POST", `${doc.url}/lock`);
    return { doc, lock, link: await this.link(doc, lock) };
  }

  link(doc: Doc, lock: string, expiresIn = 86_400): Promise<UploadToken> {
    return this.call("POST", "gateway/v1/upload-tokens", {
      document: doc.url,
      lock,
      unlock: true,
      expiresIn,
    });
  }

  get(doc: Doc): Promise<Doc> {
    return this.call("GET", doc.url);
  }

  async find(title: string): Promise<Doc[]> {
    const query = new URLSearchParams({ titel: title });
    return (await this.call<{ results: Doc[] }>("GET", `${documents}?${query}`)).results;
  }

  /** Checks that the document is unlocked and holds exactly these bytes. */
  async expectStored(doc: Doc, content: Buffer): Promise<void> {
    const { locked, inhoud } = await this.get(doc);
    expect(locked).toBe(false);
    const stored = Buffer.from(await (await send(this.token, "GET", inhoud ?? "")).arrayBuffer());
    expect(stored.equals(content), "the stored bytes are the file's").toBe(true);
  }
}

function send(token: string, method: string, path: string, body?: object): Promise<Response> {
  return fetch(new URL(path, `${gateway.url}/`), {
    method,
    headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json" },
    ...(body && { body: JSON.stringify(body) }),
  });
}

export async function statusOf(link: UploadToken): Promise<Status & { code?: string }> {
  return (await send(link.token, "GET", "gateway/v1/upload-tokens/current")).json();
}

export async function untilExpired(link: UploadToken): Promise<void> {
  await expect.poll(async () => (await statusOf(link)).code, { intervals: [200] }).toBe("jwt-expired");
}

/** Waits until the gateway has saved bytes of an interrupted upload, and says how many. */
export async function savedOffset(link: UploadToken): Promise<number> {
  await expect.poll(async () => (await statusOf(link)).offset).toBeGreaterThan(0);
  return (await statusOf(link)).offset;
}
