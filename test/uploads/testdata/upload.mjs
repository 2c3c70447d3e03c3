// Uploads one file with tus-js-client or Uppy, and prints every request and how it ended.
// The job is a JSON argument: see the Go type of that name.
import { createReadStream, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { PassThrough } from "node:stream";
import { pathToFileURL } from "node:url";

const require = createRequire(new URL("../../../web/package.json", import.meta.url));
const load = (name) => import(pathToFileURL(require.resolve(name)));
const tus = require("tus-js-client");

const job = JSON.parse(process.argv[2]);
const data = readFileSync(job.file);
const requests = [];
const logged = new WeakMap();
const options = {
  ...job.options,
  onBeforeRequest(request) {
    const entry = {
      method: request.getMethod(),
      url: request.getURL(),
      offset: request.getHeader("Upload-Offset")?.toString(),
    };
    logged.set(request, entry);
    requests.push(entry);
  },
  onAfterResponse(request, response) {
    logged.get(request).status = response.getStatus();
  },
};
if (job.port) options.httpStack = new tus.DefaultHttpStack({ port: job.port });

function withTus() {
  // The client cannot tell the length of a stream that is not a file's own.
  const source = options.uploadLengthDeferred ? createReadStream(job.file).pipe(new PassThrough()) : data;
  return new Promise((resolve, reject) => {
    const upload = new tus.Upload(source, {
      ...options,
      onSuccess: () => resolve(upload.url),
      onError: reject,
    });
    upload.start();
  });
}

async function withUppy() {
  const [{ default: Uppy }, { default: Tus }] = await Promise.all([load("@uppy/core"), load("@uppy/tus")]);
  const uppy = new Uppy({ meta: options.metadata }).use(Tus, options);
  uppy.addFile({
    name: "één besluit.pdf",
    type: "application/pdf",
    data: Object.assign(data, { size: data.length }),
  });
  const { successful, failed } = await uppy.upload();
  uppy.destroy();
  if (failed.length > 0) throw new Error(failed[0].error);
  return successful[0].uploadURL;
}

const outcome = { requests };
try {
  outcome.url = await (job.uppy ? withUppy() : withTus());
} catch (error) {
  outcome.error = String(error);
}
process.stdout.write(JSON.stringify(outcome), () => process.exit());
