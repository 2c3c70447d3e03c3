import { useEffect } from "preact/hooks";
import { duration, percent, size } from "./format";
import { announce } from "./Frame";
import { common } from "./text";
import type { Transfer } from "./transfer";

/** The bar and the figures of a transfer that has not ended. */
export function TransferProgress({ transfer }: { transfer: Transfer }) {
  const { file } = transfer;
  const phase = transfer.phase.value;
  const bytes = (phase === "reading" ? transfer.bytesRead : transfer.bytesSent).value;
  const speed = phase === "sending" ? transfer.bytesPerSecond.value : 0;
  const done = percent(bytes, file.size);

  // Every tenth is often enough to follow by ear.
  const spoken = `${file.name}: ${common.phases[phase]} ${done - (done % 10)}%`;
  useEffect(() => announce(spoken), [spoken]);

  return (
    <div class={`transfer ${phase}`}>
      <p class="spread">
        <span class="phase">{common.phases[phase]}</span>
        <span>{done}%</span>
      </p>
      <progress max={file.size} value={bytes} aria-label={file.name} />
      <p class="spread quiet">
        <span>{common.partOf(size(bytes), size(file.size))}</span>
        {speed > 0 && (
          <span>
            {size(speed)}/s · {common.timeLeft(duration((file.size - bytes) / speed))}
          </span>
        )}
      </p>
    </div>
  );
}
