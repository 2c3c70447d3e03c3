import { blocksOf } from "./blocks";

const blockBytes = 8 << 20;

/**
 * Identifies a file by every one of its bytes, so that an upload is only ever continued with
 * the file that began it. Name, size and modification time cannot promise that.
 *
 * The result is a SHA-256 over the SHA-256 of each block: Web Crypto is several times faster
 * than a hash written in JavaScript, but cannot stream.
 */
export async function fingerprint(
  file: Blob,
  onProgress: (bytes: number) => void,
  signal: AbortSignal,
): Promise<string> {
  // Plain HTTP has no Web Crypto. A random value never continues the wrong upload.
  if (!isSecureContext) return hex(crypto.getRandomValues(new Uint8Array(32)));

  const digests = new Uint8Array(32 * Math.ceil(file.size / blockBytes));
  let index = 0;
  for await (const block of blocksOf(file, blockBytes)) {
    digests.set(await sha256(block), 32 * index);
    signal.throwIfAborted();
    onProgress(index++ * blockBytes + block.byteLength);
  }
  return hex(await sha256(digests));
}

async function sha256(bytes: BufferSource): Promise<Uint8Array> {
  return new Uint8Array(await crypto.subtle.digest("SHA-256", bytes));
}

function hex(bytes: Uint8Array): string {
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}
