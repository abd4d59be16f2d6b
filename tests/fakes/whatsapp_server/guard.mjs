// Loaded into every Node process of a test. Anything but loopback is refused before a look-up, and noted.

import fs from "node:fs";
import net from "node:net";

const connect = net.Socket.prototype.connect;
net.Socket.prototype.connect = function (...given) {
  const [first, second] = given.flat();
  const host = typeof first === "object" ? first.host : second;
  if (host !== "127.0.0.1") {
    fs.appendFileSync(new URL("strays", import.meta.url), `${host}\n`);
    throw new Error(`a test may not connect to ${host}`);
  }
  return connect.apply(this, given);
};
