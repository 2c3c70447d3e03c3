// Uploads a file with tus-js-client on its default settings, and prints what happened as JSON.
const fs = require("node:fs");
const http = require("node:http");
const net = require("node:net");
const tus = require("tus-js-client");

const [file, endpoint, token, linkPort] = process.argv.slice(2);

// Every connection goes over the test's slow link.
http.globalAgent.createConnection = () => net.connect(Number(linkPort), "127.0.0.1");

const requests = [];
const report = (error) => {
  console.log(JSON.stringify({ error, requests }));
  process.exit();
};

new tus.Upload(fs.readFileSync(file), {
  endpoint,
  headers: { Authorization: `Bearer ${token}` },
  onBeforeRequest: (request) => {
    requests.push(`${request.getMethod()} ${request.getHeader("Upload-Offset") ?? ""}`.trim());
  },
  onSuccess: () => report(),
  onError: (error) => report(String(error)),
}).start();
