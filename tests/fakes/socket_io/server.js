// The real socket.io server, set up as Evolution sets it up, with the REST routes that listening needs.
// It prints its port, takes orders over HTTP, and ends when its stdin closes.
const http = require("node:http");
const { Server } = require("socket.io");

const [key, pingInterval] = process.argv.slice(2);
const seen = { pongs: 0, connections: 0 };
const revive = (_name, value) => (value?.hex === undefined ? value : new Uint8Array(Buffer.from(value.hex, "hex")));

const routes = {
  "/websocket/find/default": () => ({
    enabled: true,
    events: ["MESSAGES_UPSERT", "MESSAGES_UPDATE", "CONNECTION_UPDATE"],
  }),
  "/instance/connectionState/default": () => ({ instance: { state: "open" } }),
  "/seen": () => seen,
  "/emit": ({ namespace, name, payload }) => io.of(namespace).emit(name, payload),
  "/kick": () => io.disconnectSockets(),
};

const server = http.createServer(async (request, response) => {
  const body = Buffer.concat(await request.toArray()).toString() || "{}";
  if (!routes[request.url]) return void response.writeHead(404).end("{}");
  response.end(JSON.stringify(routes[request.url](JSON.parse(body, revive)) ?? null));
});

const io = new Server(server, {
  pingInterval: Number(pingInterval),
  allowRequest(request, answer) {
    const allowed = new URL(request.url, "http://localhost").searchParams.get("apikey") === key;
    answer(allowed ? null : "Invalid global token", allowed);
  },
});

io.engine.on("connection", (connection) => {
  seen.connections += 1;
  connection.on("heartbeat", () => (seen.pongs += 1));
});
process.stdin.on("end", () => process.exit()).resume();
server.listen(0, "127.0.0.1", () => console.log(server.address().port));
