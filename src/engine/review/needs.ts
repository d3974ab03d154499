import type { JsonObject } from '../../data/json.ts';
import { formatDuration } from '../../data/quantities.ts';
import type { Outline } from '../compile/outline.ts';
import { lacksTenant, TENANT_ADVICE } from '../compile/rules/has-tenant.ts';
import { blocksAround, type StepNode } from '../program.ts';
import type { Needs } from '../step-shapes.ts';
import { awaitsByInput, isUndoable, needsOfCalled, reviewAwaitKeys } from './await-keys.ts';
import type { Callees } from './contract.ts';
import type { Notes } from './notes.ts';

interface Subject {
  readonly outline: Outline;
  readonly definition: JsonObject;
  readonly timeout: number | undefined;
  readonly callees: Callees;
  readonly notes: Notes;
}

/** Checks that a workflow has the tenant and the time that its steps need, and says what it needs of its own callers. */
export function reviewNeeds(subject: Subject): Needs {
  const { outline, callees, notes } = subject;
  reviewAwaitKeys(outline, callees, notes);
  return {
    tenantFor: reviewTenant(subject),
    longestAwait: reviewAwaits(subject),
    isUndoable: [...outline.steps.keys()].some((node) => isUndoable(node, callees)),
    awaitsByInput: awaitsByInput(outline, callees),
  };
}

function reviewTenant({ outline, definition, callees, notes }: Subject): string | undefined {
  let connection: string | undefined;
  for (const node of outline.steps.keys()) {
    const { upstream, child } = node.action ?? {};
    if (upstream !== undefined && outline.known.perTenant?.includes(upstream)) connection ??= upstream;
    const namesTenant = child && outline.compiled.some((each) => each.node === node && each.field === 'tenant');
    const ofChild = child && !namesTenant ? callees.signatureOf(child.name, child.version)?.tenantFor : undefined;
    connection ??= ofChild;
    if (ofChild === undefined || !lacksTenant(definition)) continue;
    const message = `The workflow "${child?.name}" uses the connection "${ofChild}", which is per tenant, and this workflow has no tenant. ${TENANT_ADVICE}`;
    notes.report({ code: 'invalid_value', path: [...node.path, 'workflow'], message });
  }
  const asksForTenant = [...outline.uses()].some(
    ({ gates, read }) => gates && read.root === 'tenant' && !read.required,
  );
  return definition.tenant === undefined && !asksForTenant ? connection : undefined;
}

function reviewAwaits({ outline, timeout, callees, notes }: Subject): number {
  let longest = 0;
  for (const node of outline.steps.keys()) {
    const { awaits, child } = node.action ?? {};
    const ofChild = needsOfCalled(node, callees)?.longestAwait;
    const wait = (awaits ? node.settings.timeout : ofChild) ?? 0;
    if (wait === 0) continue;
    const around = [...(awaits ? [] : [node]), ...[...blocksAround(node)].flatMap(({ owner }) => owner ?? [])];
    // A `catch` entry or a compensation runs after its step's own time.
    const limiting = around.filter((each) => !runsAfter(each, node));
    const limits = [
      ...limiting.map(({ id, settings }) => ({ of: `the step "${id}"`, time: settings.timeout ?? Infinity })),
      { of: 'the workflow', time: timeout ?? Infinity },
    ];
    const shortest = limits.reduce((least, each) => (each.time < least.time ? each : least));
    longest = Math.max(longest, Math.min(wait, shortest.time));
    if (shortest.time >= wait) continue;
    const waiter = awaits ? 'This step' : `An await in "${child?.name}"`;
    const message = `${waiter} waits up to ${formatDuration(wait)}, but the timeout of ${shortest.of} ends it after ${formatDuration(shortest.time)}.`;
    notes.warn({ code: 'invalid_value', path: [...node.path, awaits ? 'timeout' : 'workflow'], message });
  }
  return longest;
}

function runsAfter(outer: StepNode, inner: StepNode): boolean {
  return [...blocksAround(inner)].some(
    ({ owner, field }) => owner === outer && (field === 'catch' || field === 'compensate'),
  );
}
