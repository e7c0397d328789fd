import { defineController } from 'kubeactor';
import { createTestEnv } from 'kubeactor/testing';
import { elapsedMs, tell } from './channel.ts';
import { Greeting, greetingOptions } from './greeting.ts';

const controllers = [defineController(Greeting, greetingOptions)];
tell('done', { wallMs: await elapsedMs(() => createTestEnv({ controllers })) });
