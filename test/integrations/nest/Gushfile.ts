import { NestFactory } from '@nestjs/core';
import { Gush } from 'gush';
import { AppModule } from './app';

const app = await NestFactory.createApplicationContext(AppModule, { logger: ['error'] });

export default app.get(Gush);
