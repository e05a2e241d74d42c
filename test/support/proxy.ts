import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';

interface Link {
  client: Socket;
  server: Socket;
  dropsReplies: boolean;
}

export type Proxy = Awaited<ReturnType<typeof startProxy>>;

/** A loopback proxy in front of the server at this URL. */
export async function startProxy(serverUrl: string) {
  const url = new URL(serverUrl);
  const serverPort = Number(url.port);
  const links = new Set<Link>();
  let isStalled = false;
  const listener = createServer({ noDelay: true }, (client) => {
    const server = connect({ port: serverPort, host: '127.0.0.1', noDelay: true });
    const link = { client, server, dropsReplies: false };
    links.add(link);
    client.on('data', (data) => server.write(data));
    server.on('data', (data) => link.dropsReplies || client.write(data));
    for (const socket of [client, server]) {
      if (isStalled) socket.pause();
      socket.on('error', () => {}).on('close', () => cut(link));
    }
  }).listen(0, '127.0.0.1');
  const cut = (link: Link) => {
    links.delete(link);
    link.client.destroy();
    link.server.destroy();
  };
  await once(listener, 'listening');
  url.port = String((listener.address() as AddressInfo).port);
  return {
    url: url.href,
    cut: () => links.forEach(cut),
    /** Holds back all traffic, on new connections too, or lets it go on. */
    setStalled(stalled: boolean) {
      isStalled = stalled;
      for (const { client, server } of links)
        for (const socket of [client, server]) socket[stalled ? 'pause' : 'resume']();
    },
    /** The open connections still carry requests, and never again a reply. */
    dropReplies: () => links.forEach((link) => (link.dropsReplies = true)),
    stop() {
      listener.close();
      links.forEach(cut);
    },
  };
}
