/** A loopback proxy that adds a millisecond to each round trip. */
import { connect, createServer } from 'node:net';

process.on('disconnect', () => process.exit());
process.once('message', ([port]) => {
  const proxy = createServer({ noDelay: true }, (client) => {
    const server = connect({ host: '127.0.0.1', port, noDelay: true });
    client.pipe(server);
    server.on('data', (chunk) => setTimeout(() => client.write(chunk), 1));
    server.on('close', () => setTimeout(() => client.end(), 2));
    client.on('close', () => server.destroy());
    for (const socket of [client, server]) socket.on('error', () => {});
  });
  proxy.listen(0, '127.0.0.1', () => process.send({ result: proxy.address().port }));
});
