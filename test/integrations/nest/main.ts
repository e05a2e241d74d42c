import { NestFactory } from '@nestjs/core';
import { AppModule, Reception, Welcome } from './app';

async function main() {
  const app = await NestFactory.createApplicationContext(AppModule, { logger: ['error'] });
  const flow = await (await app.get(Reception).gush.start(Welcome)).wait();
  console.log(JSON.stringify({ ...flow.toJSON(), jobs: await flow.jobs() }));
  await app.close();
}

void main();
