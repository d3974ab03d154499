import { expect, it } from 'vitest';
import { rerunOutlook, settleOutlook, undoOutlook } from '../../ui/src/runs/outlook.ts';
import { inProcess, post } from '../background/bridges.ts';
import { mockUpstream, respond } from '../support/mock-upstream.ts';
import { scratchFolder } from '../support/scratch.ts';
import { eventually } from '../support/server.ts';

const [REFUSED, LOST] = [402, 500];
const AGAIN = 'Sends again as it was, with any key that it had';
const [MAYBE, ANEW, IF_IT_FAILS] = [
  'Sends, if it gets to them',
  'Sends anew, if it gets to them',
  'Sends only if the run fails',
];

/** Each remedy is `[action, the lists in its dialog, what the upstream then gets]`. */
function casesFor(url) {
  const write = (id, more) => post(id, `${url}/${id}`, more);
  const keyed = (id, more) => write(id, { idempotencyKey: true, ...more });
  const debit = write('debit', { compensate: write('refund') });
  const fee = write('fee', { compensate: write('waive') });
  const credit = write('credit');
  const group = (id, children, more) => ({ id, type: 'parallel', children, ...more });
  const loop = (children) => ({ id: 'each', type: 'foreach', items: [1, 2], concurrency: 1, children });
  const call = { id: 'take', type: 'call', workflow: 'inner' };
  const cases = {
    'one of two failed compensations is made by hand': {
      steps: [debit, fee, credit],
      faults: { credit: REFUSED, refund: REFUSED, waive: REFUSED },
      remedies: [
        ['waive happened', {}, []],
        ['cancel', { Sends: ['refund'] }, ['refund']],
      ],
    },
    'an uncertain compensation did not happen': {
      steps: [debit, credit],
      faults: { credit: REFUSED, refund: LOST },
      remedies: [
        ['refund did not', {}, [], /still needs a person: Undo sends "refund"/],
        ['cancel', { Sends: ['refund'] }, ['refund']],
      ],
    },
    'a compensation of two calls is half made': {
      steps: [write('debit', { compensate: group('both', [write('refund'), write('sorry')]) }), credit],
      faults: { credit: REFUSED, sorry: REFUSED },
      remedies: [['cancel', { Sends: ['sorry'] }, ['sorry']]],
    },
    'a group has the compensation': {
      steps: [write('note'), group('both', [write('debit'), write('fee')], { compensate: write('refund') }), credit],
      faults: { credit: REFUSED, refund: REFUSED },
      remedies: [['cancel', { Sends: ['refund'], 'Is not undone': ['note'] }, ['refund']]],
    },
    'a group with a compensation has not completed': {
      steps: [fee, group('both', [write('debit'), credit], { compensate: write('refund') })],
      faults: { credit: REFUSED, waive: REFUSED },
      remedies: [['cancel', { Sends: ['waive'], 'Is not undone': ['debit'] }, ['waive']]],
    },
    'a write has no compensation': {
      steps: [write('note'), debit, credit],
      faults: { credit: LOST },
      remedies: [['credit did not', { Sends: ['refund'], 'Is not undone': ['note'] }, ['refund']]],
    },
    'a catch entry pays by another route': {
      steps: [debit, write('credit', { catch: [{ children: [write('cheque')] }] })],
      faults: { credit: LOST },
      remedies: [['credit did not', { [MAYBE]: ['cheque'], [IF_IT_FAILS]: ['refund'] }, ['cheque']]],
    },
    'two writes are uncertain': {
      steps: [group('both', [debit, fee]), credit],
      faults: { debit: LOST, fee: LOST },
      remedies: [
        ['debit did not', {}, [], /Nothing is sent until you have settled "fee"/],
        ['fee happened', { [MAYBE]: ['credit'], [IF_IT_FAILS]: ['waive'] }, ['waive'], /the failure of "debit"/],
      ],
    },
    'a called workflow has finished': {
      steps: [call, keyed('credit'), fee],
      faults: { credit: LOST },
      remedies: [
        [
          'rerun',
          {
            'Does not send again': ['debit'],
            [AGAIN]: ['credit'],
            [ANEW]: ['fee'],
            [IF_IT_FAILS]: ['waive', 'the compensation of debit'],
          },
          ['credit', 'fee'],
        ],
      ],
    },
    "a called workflow's compensation failed": {
      steps: [call, credit],
      faults: { credit: REFUSED, refund: REFUSED },
      remedies: [['cancel', { Sends: ['refund'] }, ['refund']]],
    },
    'a loop has finished': {
      steps: [loop([debit]), credit, fee],
      faults: { credit: LOST },
      remedies: [['credit happened', { [MAYBE]: ['fee'], [IF_IT_FAILS]: ['waive', 'refund'] }, ['fee']]],
    },
    'a loop stopped in its first pass': {
      steps: [loop([keyed('debit')])],
      faults: { debit: LOST },
      remedies: [['rerun', { [AGAIN]: ['debit #0'], [ANEW]: ['debit, in further passes'] }, ['debit', 'debit']]],
    },
    'a read has a compensation': {
      steps: [
        { id: 'hold', type: 'http', target: { url: `${url}/hold` }, compensate: write('release') },
        debit,
        credit,
      ],
      faults: { credit: LOST },
      remedies: [
        ['credit did not', { Sends: ['refund', 'release'] }, ['refund', 'release']],
        [
          'rerun',
          { [ANEW]: ['debit', 'credit'], [IF_IT_FAILS]: ['refund'] },
          ['hold', 'debit', 'credit'],
          /from the top/,
        ],
      ],
    },
  };
  return { inner: [debit], cases };
}

it("what a remedy's dialog says will be sent is what the upstream gets", async () => {
  let faults = {};
  const upstream = await mockUpstream({ '*': ({ path }) => respond(faults[path.slice(1)] ?? 200, {}) });
  const bridge = await inProcess({ data: scratchFolder() });
  const { inner, cases } = casesFor(upstream.url);
  const get = async (path) => (await bridge.api('GET', `/api/runs/${path}`)).json;
  const ended = (id) =>
    eventually(async () => {
      const run = await get(id);
      expect(run.state).not.toMatch(/queued|running/);
      return run;
    });
  await bridge.put('inner', inner);

  for (const [name, { steps, remedies, ...rest }] of Object.entries(cases)) {
    await bridge.put('outer', { steps, response: { body: 'done' } });
    faults = rest.faults;
    const id = (await bridge.execute('outer')).headers['bridge-run-id'];
    faults = {};
    for (const [action, listed, sent, summary = /./] of remedies) {
      const [run, report] = [await ended(id), await get(`${id}/writes`)];
      const [step, answer] = action.split(' ');
      const happened = answer === 'happened';
      const write = report.writes.find((each) => each.step === step);
      const outlook = write
        ? settleOutlook(run, report, write, happened)
        : { rerun: rerunOutlook, cancel: undoOutlook }[action](report);
      const before = upstream.calls.length;
      const reply = await bridge.api('POST', `/api/runs/${id}/${write ? 'settle' : action}`, {
        body: write && { step, happened, output: happened ? {} : undefined },
      });
      expect(reply.status, reply.text).toBeLessThan(300);
      await ended(id);
      expect
        .soft(
          {
            summary: outlook.summary,
            listed: Object.fromEntries(
              outlook.lists.map(({ heading, calls }) => [heading, calls.map(({ label }) => label)]),
            ),
            sent: upstream.calls.slice(before).map(({ path }) => path.slice(1)),
          },
          `${name}: ${action}`,
        )
        .toEqual({ summary: expect.stringMatching(summary), listed, sent });
    }
  }
});
