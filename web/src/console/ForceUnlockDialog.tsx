import { size } from "../shared/format";
import { announce } from "../shared/Frame";
import { forceUnlock, listOpenUploads } from "./api";
import { Dialog } from "./forms";
import { reloadAll, useResource } from "./hooks";
import { forgetLock } from "./locks";
import type { OpenUpload } from "./model";
import { text } from "./text";

export function uploaderOf({ userId, clientId }: OpenUpload): string {
  return userId ? `${userId} (${clientId})` : clientId;
}

export function ForceUnlockDialog({
  id,
  title,
  onClose,
}: {
  id: string;
  title: string;
  onClose: () => void;
}) {
  const { value: open } = useResource(id, () => listOpenUploads(`document=${id}`), 1000);
  const [upload] = open?.results ?? [];
  const received = open?.results.reduce((sum, one) => sum + one.received, 0) ?? 0;

  async function confirm() {
    await forceUnlock(id);
    forgetLock(id);
    announce(text.unlocked);
    reloadAll();
    onClose();
  }

  return (
    <Dialog
      dangerous
      title={text.forceUnlockTitle}
      confirm={text.forceUnlock}
      onConfirm={confirm}
      onClose={onClose}
    >
      <p class="file">{title}</p>
      <ul class="consequences">
        <li>
          {upload && received > 0
            ? text.losesBytes(size(received), uploaderOf(upload))
            : text.losesUnfinished}
        </li>
        <li>{text.losesLock}</li>
        <li>{text.keepsFiles}</li>
      </ul>
    </Dialog>
  );
}
