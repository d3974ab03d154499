import fc from 'fast-check';

export const sometimes = (arbitrary, oneIn) =>
  fc.oneof({ arbitrary: fc.constant(undefined), weight: oneIn - 1 }, { arbitrary, weight: 1 });
export const moment = fc.constantFrom(0, 10, 10, 20, 50, 200);
const outcome = fc.oneof(
  { arbitrary: fc.constant('200'), weight: 5 },
  fc.constantFrom('400', '500', '503', '504', 'reset', 'refused', 'hang'),
);

export const shapes = fc.letrec((tie) => {
  const common = {
    optional: sometimes(fc.constant(true), 6),
    timeout: sometimes(fc.constantFrom('15ms', '60ms', '500ms'), 5),
    skipped: sometimes(fc.constant(true), 12),
    needs: sometimes(fc.nat(), 2),
    handler: sometimes(tie('request'), 8),
  };
  const request = { delay: moment, outcomes: fc.array(outcome, { minLength: 1, maxLength: 3 }), retries: fc.boolean() };
  return {
    request: fc.record({ type: fc.constantFrom('read', 'write'), ...request }),
    leaf: fc.record({
      type: fc.constantFrom('read', 'write', 'write', 'write', 'wait'),
      undo: fc.option(outcome, { nil: undefined }),
      ...request,
      ...common,
    }),
    ending: fc.record({ type: fc.constantFrom('failed', 'completed') }),
    container: fc.record({
      type: fc.constantFrom('sequence', 'parallel', 'parallel', 'foreach', 'call'),
      children: fc.array(tie('step'), { minLength: 1, maxLength: 4 }),
      ...common,
    }),
    step: fc.oneof(
      { maxDepth: 3 },
      { arbitrary: tie('leaf'), weight: 12 },
      { arbitrary: tie('container'), weight: 9 },
      { arbitrary: tie('ending'), weight: 1 },
    ),
  };
});

/** Turns generated shapes into definitions, and notes what the properties need to know of each step. With
 * `withData`, writes carry values that differ each time, and some containers are paged reads or plugin steps. With
 * `longWaits`, waits last minutes, and half of them are for a signal, which may come too late. */
export function build(topShapes, { withData = false, longWaits = false } = {}) {
  const definitions = {};
  const facts = new Map();
  const request = (id, method, { delay, outcomes, retries }, place) => ({
    id,
    type: 'http',
    target: {
      url: `http://upstream.test/${id}@${place.inLoop ? '${index}' : ''}?delay=${delay}&outcomes=${outcomes}`,
      method,
    },
    ...(retries && { retry: { attempts: 3, delay: '5ms', timeout: '100ms' }, idempotencyKey: true }),
  });

  function toSteps(siblings, place) {
    const ids = [];
    return siblings.map((shape) => {
      const id = `s${facts.size}`;
      const needs = shape.needs === undefined ? undefined : ids[shape.needs % ids.length];
      const recovers = place.recovers || shape.optional || shape.handler !== undefined;
      facts.set(id, {
        ...place,
        needs,
        recovers,
        type: shape.type,
        undoable: shape.type === 'write' && shape.undo !== undefined,
      });
      ids.push(id);
      const inside = {
        ...place,
        recovers,
        mayBeUndoneEarly: place.mayBeUndoneEarly || (recovers && shape.type === 'call'),
      };
      const action = toAction(id, shape, inside);
      const handler =
        shape.handler && toSteps([shape.handler], { ...place, recovers: place.recovers || shape.optional });
      facts.get(id).standIn = handler?.[0].id;
      return {
        ...action,
        input:
          withData && shape.type === 'write'
            ? { body: { nonce: '${uuid()}', seen: needs && `\${${needs}}` } }
            : undefined,
        optional: shape.optional,
        timeout: shape.timeout ?? action.timeout,
        // Half of the dependencies are by reference, and half by name.
        when: shape.skipped ? false : needs && shape.needs % 2 ? `\${steps.${needs}.state != ''}` : undefined,
        dependsOn: needs && (shape.skipped || shape.needs % 2 === 0) ? [needs] : undefined,
        catch: handler && [{ children: handler }],
      };
    });
  }

  function toAction(id, shape, place) {
    const { type, children } = shape;
    if (type === 'wait' && longWaits) {
      const seconds = 20 + shape.delay + facts.size;
      const key = `${id}@${place.inLoop ? '${index}' : ''} ${seconds * 1000}`;
      return shape.retries ? { id, type: 'await', key, timeout: '150s' } : { id, type, duration: `${seconds}s` };
    }
    if (type === 'wait') return { id, type, duration: `${shape.delay}ms` };
    if (type === 'failed' || type === 'completed') return { id, type: 'status', status: type };
    if (type === 'read') return request(id, 'GET', shape, place);
    if (type === 'write') {
      const compensate =
        shape.undo &&
        request(`undo-${id}`, 'POST', { delay: 5, outcomes: [shape.undo === 'refused' ? '400' : shape.undo] }, place);
      return { ...request(id, 'POST', shape, place), compensate };
    }
    if (type === 'call' && !place.inLoop) {
      definitions[id] = { steps: toSteps(children, { ...place, inCall: true }) };
      return { id, type, workflow: id };
    }
    if (type === 'foreach' && !place.inLoop && withData && children.length % 2 === 0) {
      const perBatch = toSteps(children, { ...place, inLoop: true });
      return {
        id,
        type: 'http',
        target: { url: 'http://upstream.test/pages' },
        paginate: { type: 'page', param: 'page' },
        perBatch,
      };
    }
    if (type === 'sequence' && withData && children.length % 2 === 0)
      return { id, type: 'wrapper', children: toSteps(children, place) };
    if (type === 'foreach' && !place.inLoop) {
      return { id, type, items: [1, 2, 3], concurrency: 2, children: toSteps(children, { ...place, inLoop: true }) };
    }
    return { id, type: type === 'parallel' ? type : 'sequence', children: toSteps(children, place) };
  }

  definitions.main = { timeout: longWaits ? '50m' : '1s', steps: toSteps(topShapes, {}), response: { body: {} } };
  return { definitions, facts };
}
