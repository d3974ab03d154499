import { isJsonObject, type Json } from '../../data/json.ts';
import { formatFindings, formatWarnings } from '../../document/excerpt.ts';
import { SourceDocument } from '../../document/source-document.ts';
import { calledWorkflows } from '../../engine/compile/called-workflows.ts';
import { StartError } from '../../failure/start-error.ts';
import { nameProblem } from '../../registry/names.ts';
import type { WorkflowSummary } from '../../registry/workflow-service.ts';
import { nameClashes } from '../definition-paths.ts';
import type { BridgeApi, DefinitionText } from './bridge-api.ts';

/** A file to register, over `current` if there is one; with no file, a workflow to delete. */
export type Change =
  | { file: DefinitionText; current: WorkflowSummary | undefined; savedWith: string[] }
  | { file: undefined; current: WorkflowSummary; savedWith?: undefined };

interface Draft {
  file: DefinitionText;
  current: WorkflowSummary | undefined;
  /** The other files that it leads to. */
  savedWith: string[];
  definition: Json | undefined;
  route: string | undefined;
}

/** What makes the bridge match the files, in an order that it will accept. Throws a StartError that lists every problem. */
export async function planChanges(files: readonly DefinitionText[], prune: boolean, api: BridgeApi): Promise<Change[]> {
  const registered = await api.list();
  const drafts = files.map((file): Draft => {
    const definition = new SourceDocument(file.text).value;
    const route = routeKey(isJsonObject(definition) ? definition.route : undefined);
    return { file, current: registered.find(({ name }) => name === file.name), definition, route, savedWith: [] };
  });
  for (const draft of drafts) draft.savedWith = filesUnder(draft, drafts);
  const hasFile = ({ name }: WorkflowSummary): boolean => files.some((file) => file.name === name);
  const pruned = prune ? registered.filter((workflow) => !workflow.readOnly && !hasFile(workflow)) : [];
  const { changes, withFreedRoute } = inOrder(drafts, pruned);

  const problems = nameClashes(files);
  for (const { name } of pruned) {
    const users = await api.usedBy(name);
    for (const user of registered.filter((other) => other.readOnly && users.includes(other.name)))
      problems.push(`"${user.name}", in the bridge's own folder, runs "${name}", which --prune would delete.`);
  }
  const reports = await api.check(files);
  for (const draft of drafts) {
    const { file } = draft;
    const { findings: found = [], warnings = [] } = reports[file.name] ?? {};
    if (warnings.length > 0) process.stderr.write(`${formatWarnings(file.path, warnings, file.text)}\n`);
    for (const problem of problemsIn(draft, drafts, pruned)) problems.push(`${file.path}: ${problem}`);
    const findings = found.filter(({ code }) => code !== 'route_clash' || !withFreedRoute.has(draft));
    if (findings.length > 0) problems.push(formatFindings(file.path, findings, file.text));
  }
  if (problems.length > 0) throw new StartError(`${problems.join('\n')}\nNothing was registered.`);
  return changes;
}

function filesUnder(first: Draft, drafts: readonly Draft[]): string[] {
  const reached = new Set([first]);
  for (const { definition } of reached) {
    const called = calledWorkflows(definition);
    if (called.length > 0) for (const other of drafts) if (called.includes(other.file.name)) reached.add(other);
  }
  return [...reached].slice(1).map(({ file }) => file.name);
}

/** Routes that differ only in their parameters' names are the same. */
function routeKey(route: Json | undefined): string | undefined {
  return typeof route === 'string'
    ? route
        .trim()
        .replace(/ +/, ' ')
        .replace(/\{[^}]*\}/g, '{}')
    : undefined;
}

/** A file that takes a route over comes right after the change that frees it. Other deletions come last. */
function inOrder(
  drafts: readonly Draft[],
  pruned: readonly WorkflowSummary[],
): { changes: Change[]; withFreedRoute: Set<Draft> } {
  const deletions = pruned.map((current): Change => ({ file: undefined, current }));
  const all = [...drafts, ...deletions];
  const changes = new Set<Change>();
  const withFreedRoute = new Set<Draft>();
  const visited = new Set<Change>();
  const add = (change: Change | Draft): void => {
    if (visited.has(change)) return;
    visited.add(change);
    if ('route' in change && change.route !== undefined) {
      const holder = all.find((other) => other !== change && routeKey(other.current?.route) === change.route);
      if (holder) add(holder);
      // Two workflows that swap routes each wait for the other, so one of them keeps its finding.
      if (holder && changes.has(holder)) withFreedRoute.add(change);
    }
    changes.add(change);
  };
  all.forEach(add);
  return { changes: [...changes], withFreedRoute };
}

/** What the bridge cannot see in one file alone, or would refuse only when it is saved. */
function* problemsIn(draft: Draft, drafts: readonly Draft[], pruned: readonly WorkflowSummary[]): Generator<string> {
  const { file, current, definition, route } = draft;
  const badName = nameProblem(file.name);
  if (badName) yield `the file's name is the workflow's. ${badName}`;
  if (current?.readOnly) yield `the workflow "${file.name}" is read-only, since it comes from the bridge's own folder.`;
  const first = route === undefined ? draft : drafts.find((other) => other.route === route);
  if (first !== draft) yield `${first?.file.path} has the same route.`;
  for (const name of new Set(calledWorkflows(definition))) {
    if (pruned.some((workflow) => workflow.name === name)) yield `it runs "${name}", which --prune would delete.`;
  }
}
