import { DropZone } from "../shared/DropZone";
import { exactSize, moment, size } from "../shared/format";
import { Frame, Heading, useStrayFocus } from "../shared/Frame";
import { Icon } from "../shared/Icon";
import { common } from "../shared/text";
import type { Transfer } from "../shared/transfer";
import { TransferProgress } from "../shared/TransferProgress";
import { Copyable, Fact, Loading, Notice } from "../shared/widgets";
import type { DeadEnd, Link, Status } from "./link";
import { text } from "./text";

export function UploadPage({ link }: { link: Link }) {
  return (
    <Frame narrow name={text.service}>
      <Content link={link} />
    </Frame>
  );
}

function Content({ link }: { link: Link }) {
  const status = link.status.value;
  if (status === undefined) return <Loading />;
  if (typeof status === "string") return <Stopped reason={status} />;
  if (status.state === "revoked") return <Stopped reason="revoked" />;
  if (status.state === "complete") return <Receipt status={status} />;

  const transfer = link.transfer.value;
  return (
    <>
      <div class="intro">
        <Heading title={text.heading} />
        <p>{text.lead}</p>
      </div>
      <dl class="card facts">
        <Fact name={text.document}>{status.titel && <strong>{status.titel}</strong>}</Fact>
        <Fact name={text.expectedSize}>{status.size !== null && exactSize(status.size)}</Fact>
        <Fact name={text.validUntil}>{moment(status.expiresAt)}</Fact>
      </dl>
      {transfer ? <Sending transfer={transfer} /> : <Choosing link={link} status={status} />}
    </>
  );
}

function Choosing({ link, status }: { link: Link; status: Status }) {
  const remark = link.remark.value;
  return (
    <div class="card stack" ref={useStrayFocus<HTMLDivElement>()} tabIndex={-1}>
      {remark && <Notice kind={remark.kind}>{remark.sentence()}</Notice>}
      {status.offset > 0 && <Notice kind="info">{text.partlyReceived(size(status.offset))}</Notice>}
      <DropZone prompt={text.drop} onFiles={(files) => link.send(files, status)}>
        {text.choose}
      </DropZone>
      <p class="quiet">{text.reassurance}</p>
    </div>
  );
}

function Sending({ transfer }: { transfer: Transfer }) {
  const paused = transfer.phase.value === "paused";
  return (
    <div class="card stack" ref={useStrayFocus<HTMLDivElement>()} tabIndex={-1}>
      <h2 class="file">
        <Icon name="file" />
        {transfer.file.name}
      </h2>
      <TransferProgress transfer={transfer} />
      {transfer.controllable && (
        <div class="row">
          <button
            class={paused ? "button primary" : "button"}
            onClick={() => (paused ? transfer.start() : transfer.pause())}
          >
            {paused ? common.resume : common.pause}
          </button>
          <button class="button" onClick={() => transfer.cancel()}>
            {common.cancel}
          </button>
        </div>
      )}
      <p class="quiet">{text.keepOpen}</p>
    </div>
  );
}

function Receipt({ status }: { status: Status }) {
  return (
    <>
      <div class="outcome success">
        <Icon name="success" />
        <Heading title={text.received} />
        <p>{text.receivedLead}</p>
      </div>
      <section class="card stack">
        <div class="spread">
          <h2>{text.receipt}</h2>
          <button class="button small" onClick={() => print()}>
            {text.print}
          </button>
        </div>
        <dl class="facts">
          <Fact name={text.document}>{status.titel}</Fact>
          <Fact name={common.fileName}>{status.filename}</Fact>
          <Fact name={common.size}>{exactSize(status.offset)}</Fact>
          <Fact name="SHA-256">{status.sha256 && <Copyable name="SHA-256" value={status.sha256} />}</Fact>
        </dl>
        <p class="quiet">{text.digestHelp}</p>
      </section>
    </>
  );
}

function Stopped({ reason }: { reason: DeadEnd }) {
  const { title, advice } = text.deadEnds[reason];
  return (
    <div class="outcome">
      <Icon name="error" />
      <Heading title={title} />
      <p>{advice}</p>
    </div>
  );
}
