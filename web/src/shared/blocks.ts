/** The file changed or vanished after it was picked, or it is a folder. */
export class UnreadableFile extends Error {}

export async function checkReadable(file: Blob): Promise<void> {
  await file.slice(0, 1).arrayBuffer().catch(unreadable);
}

/**
 * Reads a file in blocks of one size. A block is valid until the next is asked for: given a new
 * buffer for each, Chromium collects them ever more slowly and the tab grows with the file.
 */
export async function* blocksOf(file: Blob, blockBytes: number): AsyncGenerator<BufferSource> {
  await checkReadable(file);
  const reader = bufferReader(file);
  let buffer = new ArrayBuffer(reader ? Math.min(blockBytes, file.size) : 0);
  try {
    for (let start = 0; start < file.size; start += blockBytes) {
      const length = Math.min(blockBytes, file.size - start);
      buffer = await (
        reader ? fill(reader, buffer, length) : file.slice(start, start + length).arrayBuffer()
      ).catch(unreadable);
      yield new Uint8Array(buffer, 0, length);
    }
  } finally {
    reader?.cancel().catch(() => {});
  }
}

/** Safari cannot read a file into a buffer of ours. */
function bufferReader(file: Blob): ReadableStreamBYOBReader | undefined {
  try {
    return file.stream().getReader({ mode: "byob" });
  } catch {
    return undefined;
  }
}

/** Each read takes the buffer away and hands it back as a new object. */
async function fill(
  reader: ReadableStreamBYOBReader,
  buffer: ArrayBuffer,
  length: number,
): Promise<ArrayBuffer> {
  for (let filled = 0; filled < length;) {
    const { value, done } = await reader.read(new Uint8Array(buffer, filled, length - filled));
    if (done) throw new Error("the file is shorter than it was");
    filled += value.length;
    buffer = value.buffer;
  }
  return buffer;
}

function unreadable(cause: unknown): never {
  throw new UnreadableFile("cannot read the file", { cause });
}
