// Before Node 22.21, `fetch` ignores the proxy's variables, and a workspace has no other way out.
// Node exposes no proxy agent there, so its own agent is made again, with a connection that tunnels.
"use strict";

const [major, minor] = process.versions.node.split(".").map(Number);
const DISPATCHER = Symbol.for("undici.globalDispatcher.1");
const ownFetch = globalThis.fetch;
let agent;

function connect({ hostname, protocol, port, servername }, done) {
  const isSecure = protocol === "https:";
  const host = hostname.replace(/^\[|\]$/g, "");
  port ||= isSecure ? 443 : 80;
  const finish = (socket) => {
    if (!isSecure) return done(null, socket);
    const name = require("net").isIP(host) ? undefined : servername || host;
    const secured = require("tls").connect({ socket, host, servername: name }, () => done(null, secured.off("error", done)));
    secured.once("error", done);
  };
  if (process.env.no_proxy?.split(",").includes(host) || !process.env.https_proxy) {
    const socket = require("net").connect(port, host, () => finish(socket.off("error", done)));
    return socket.once("error", done);
  }
  require("http")
    .request(process.env.https_proxy, { method: "CONNECT", path: `${hostname}:${port}`, agent: false })
    .once("connect", ({ statusCode }, socket, head) => {
      if (statusCode === 200) return finish(socket);
      socket.destroy();
      done(new Error(`The proxy answered ${statusCode}. ${head}`));
    })
    .once("error", done)
    .end();
}

if (ownFetch && !process.versions.bun && major < 24 && !(major === 22 && minor >= 21)) {
  globalThis.fetch = function fetch(resource, options) {
    // Node makes its agent only once one of fetch's classes is used. A program's own agent is left alone.
    void Headers;
    if (!agent && globalThis[DISPATCHER]?.constructor.name.endsWith("Agent") && !/Proxy|Mock/.test(globalThis[DISPATCHER].constructor.name)) {
      agent = globalThis[DISPATCHER] = new globalThis[DISPATCHER].constructor({ connect });
    }
    return ownFetch(resource, options);
  };
}
