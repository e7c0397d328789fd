import { cached, defineController } from 'kubeactor';
import { describe, it, type TestContext } from 'vitest';
import { eventually } from '../support/eventually.ts';
import { Widget } from './fixtures/widget.ts';
import { Scene, WIDGET_WATCH } from './scene.ts';

const OURS = 'production.test/cleanup';
const THEIRS = 'example.com/theirs';
const SELECTED = { metadata: { labels: { managed: 'yes' } } };
const UNSELECTED = { metadata: { labels: { managed: null } } };

async function setUp(test: TestContext, finalizeUnmatched = false) {
  const scene = await Scene.open(test);
  const finalized: string[] = [];
  const controller = () =>
    defineController(cached(Widget, { labelSelector: 'managed=yes' }), {
      finalizer: OURS,
      finalizeUnmatched,
      reconcile: (_, ctx) => ctx.setStatus({ phase: 'Ready' }),
      finalize: ({ metadata }) => void finalized.push(metadata.name),
    });
  const finalizers = async (): Promise<string[]> => (await scene.widgets.get('a')).metadata.finalizers ?? [];
  return { scene, finalized, controller, finalizers };
}

describe.concurrent('an object that holds our finalizer', () => {
  it('is named in a warning, and not cleaned up, when it loses the selected label', async (test) => {
    const { scene, finalized, controller, finalizers } = await setUp(test);
    await scene.widgets.create('a', SELECTED);
    const { logs, idle } = await scene.start(controller());
    await scene.status('a', { phase: 'Ready' });

    await scene.widgets.patch('a', UNSELECTED);

    await eventually(() => test.expect(logs.join('\n')).toMatch(new RegExp(`"warn".*${scene.namespace}/a`)));
    await idle();
    test.expect(finalized).toEqual([]);
    test.expect(await finalizers()).toEqual([OURS]);
  });

  it('is finalized and released on losing the label, with finalizeUnmatched', async (test) => {
    const { scene, finalized, controller, finalizers } = await setUp(test, true);
    await scene.widgets.create('a', SELECTED);
    await scene.start(controller());
    await scene.status('a', { phase: 'Ready' });

    await scene.widgets.patch('a', UNSELECTED);

    await eventually(async () => test.expect(await finalizers()).toEqual([]));
    test.expect(finalized).toEqual(['a']);
  });

  it("does not get back someone else's finalizer that went while our patch was on its way", async (test) => {
    const { scene, controller, finalizers } = await setUp(test);
    await scene.widgets.create('a', { metadata: { ...SELECTED.metadata, finalizers: [THEIRS] } });
    const proxy = await scene.proxy();
    const ourPatch = { resource: 'widgets', isWrite: true };
    const deliver = proxy.inject(ourPatch, { stall: true });
    proxy.inject(WIDGET_WATCH, { delayAnswerMs: 500 });
    await scene.start(controller(), { proxy });
    await eventually(() => test.expect(proxy.open(ourPatch)).toHaveLength(1));

    await scene.widgets.patch('a', { metadata: { finalizers: [] } });
    deliver();

    await scene.status('a', { phase: 'Ready' });
    test.expect(await finalizers()).toEqual([OURS]);
  });

  it('is finalized at the next start if it was deleted while the operator was down', async (test) => {
    const { scene, finalized, controller } = await setUp(test);
    await scene.widgets.create('a', SELECTED);
    const { manager } = await scene.start(controller());
    await scene.status('a', { phase: 'Ready' });
    await manager.stop();
    await scene.widgets.delete('a');
    test.expect(await scene.widgets.list()).toHaveLength(1);

    await scene.start(controller());

    await eventually(async () => test.expect(await scene.widgets.list()).toEqual([]));
    test.expect(finalized).toEqual(['a']);
  });
});
