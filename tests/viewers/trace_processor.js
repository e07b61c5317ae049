// Runs the web worker of Perfetto's UI under Node: RPC requests on stdin, responses on stdout.
const fs = require("node:fs");
const path = require("node:path");
const vm = require("node:vm");

const folder = process.argv[2];
const read = (name) => fs.readFileSync(path.join(folder, path.basename(name)));
const worker = {
  console: new console.Console(process.stderr),
  location: { href: "" },
  WorkerGlobalScope: class {},
  XMLHttpRequest: class {
    open(method, name) { this.response = read(name); }
    send() {}
  },
  importScripts() {},
  crypto, performance, setTimeout, TextDecoder, Uint8Array,
};
worker.self = worker;
vm.runInNewContext(read("engine_bundle.js").toString(), worker);

const port = { postMessage: (bytes) => process.stdout.write(bytes) };
worker.onmessage({ data: port });
setTimeout(() => port.onmessage({ data: fs.readFileSync(0) }));
