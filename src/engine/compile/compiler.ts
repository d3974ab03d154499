import { z } from 'zod';
import { isJsonObject, type JsonObject } from '../../data/json.ts';
import { formatSize } from '../../data/quantities.ts';
import { withoutExtensionKeys } from '../../document/extension-keys.ts';
import type { Finding, Mistake } from '../../document/finding.ts';
import { SourceDocument } from '../../document/source-document.ts';
import { compileInputSchema } from '../../values/input-schema.ts';
import type { ValueCompiler } from '../../values/value.ts';
import { commonFields, steps } from '../fields.ts';
import type { Limits } from '../limits.ts';
import { compileReply } from '../message/reply-template.ts';
import { writtenContentType } from '../message/text-fields.ts';
import type { Compilation, DefinitionCompiler, Plan, Review, Route, RouteClash } from '../plan.ts';
import type { Callees } from '../review/contract.ts';
import { reviewShapes } from '../review/review.ts';
import type { KnownNames, StepKind } from '../step-kind.ts';
import { analyseFootprint, varsRead } from './analyse/footprint.ts';
import { analyseInputs } from './analyse/inputs.ts';
import { markOuterReads } from './analyse/outer-reads.ts';
import { markNeverRead, neededFields, unreadSteps } from './analyse/output-uses.ts';
import { tracePassedInputs } from './analyse/passed-inputs.ts';
import { markPassedOn } from './analyse/passed-on.ts';
import { definitionSchema, stepSchema } from './definition-schema.ts';
import { buildEditorSchema } from './editor-schema.ts';
import { link } from './link.ts';
import { Outline } from './outline.ts';
import { type DeclaredKind, Reader } from './reader.ts';
import { parseRoute } from './route.ts';
import { rules } from './rules/index.ts';
import { checkScheduledInput, compileSchedule } from './schedule.ts';

export interface CompilerSetup {
  kinds: readonly StepKind[];
  values: ValueCompiler;
  /** The names of the functions that plugins have added. */
  pluginFunctions: readonly string[];
  known: KnownNames;
  limits: Pick<Limits, 'definitionSize' | 'steps'>;
  /** Says why no workflow may ever have a route. */
  reservedRoutes: RouteClash;
}

/** A compilation, and if the text is a definition at all, what was learnt of it on the way. */
type Reading = Compilation & { parts?: { document: SourceDocument; outline: Outline } };

const MAX_FINDINGS = 1000;
const anyStepSchema = z.looseObject({
  ...commonFields,
  output: z.unknown().optional(),
  children: steps('parallel').optional(),
});

export class Compiler implements DefinitionCompiler {
  readonly #setup: CompilerSetup;
  readonly #kinds: ReadonlyMap<string, DeclaredKind>;
  #editorSchema: JsonObject | undefined;

  constructor(setup: CompilerSetup) {
    this.#setup = setup;
    this.#kinds = new Map(setup.kinds.map((kind) => [kind.type, { kind, schema: stepSchema(kind) }]));
  }

  get known(): KnownNames {
    return this.#setup.known;
  }

  editorSchema(): JsonObject {
    this.#editorSchema ??= buildEditorSchema(this.#setup.kinds);
    return this.#editorSchema;
  }

  compile(text: string, routeClash?: RouteClash): Compilation {
    const { plan, definition, findings } = this.#read(text, routeClash);
    return { plan, definition, findings };
  }

  review(text: string, callees: Callees, routeClash?: RouteClash): Review {
    const { parts, ...compilation } = this.#read(text, routeClash);
    const { plan, definition } = compilation;
    if (!parts || !definition || parts.outline.steps.size > this.#setup.limits.steps)
      return { ...compilation, warnings: [], contract: undefined };
    const { document, outline } = parts;
    const { contract, mistakes, warnings } = reviewShapes(outline, definition, {
      callees,
      inputs: plan?.inputs ?? [],
      timeout: plan?.program.timeout,
      isPluginFunction: (name) => this.#setup.pluginFunctions.includes(name),
    });
    const findings = located([...outline.mistakes, ...mistakes], document);
    return { plan, definition, findings, warnings: located(warnings, document), contract };
  }

  #read(text: string, routeClash: RouteClash | undefined): Reading {
    const { definitionSize } = this.#setup.limits;
    if (Buffer.byteLength(text) > definitionSize) {
      return refused(
        'limit_exceeded',
        `The definition is larger than limits.definitionSize (${formatSize(definitionSize)}).`,
      );
    }
    const document = new SourceDocument(text);
    const definition = document.value;
    if (definition === undefined) return { plan: undefined, definition, findings: document.syntaxFindings };
    if (!isJsonObject(definition))
      return refused('invalid_value', 'A definition must be an object with a list of "steps".');

    const outline = new Outline(this.#setup.known);
    const plan = this.#plan(definition, outline, routeClash);
    return { plan, definition, findings: located(outline.mistakes, document), parts: { document, outline } };
  }

  #plan(definition: JsonObject, outline: Outline, routeClash: RouteClash | undefined): Plan | undefined {
    const { values, limits, reservedRoutes } = this.#setup;
    const { report, byId, byOutputName } = outline;
    const fields = new Reader(outline, this.#kinds, values, anyStepSchema, limits.steps).readDefinition(
      definitionSchema,
      withoutExtensionKeys(definition),
    );
    if (outline.steps.size > limits.steps) return undefined;
    link(outline);
    for (const rule of rules) rule(outline, definition);
    if (!fields) return undefined;

    const clashOf: RouteClash = (written) => reservedRoutes(written) ?? routeClash?.(written);
    const route = fields.route === undefined ? undefined : checkRoute(fields.route, fields.access, outline, clashOf);
    const inputSchema = fields.inputSchema && compileInputSchema(fields.inputSchema, ['inputSchema'], report);
    const response =
      fields.response &&
      compileReply(fields.response, {
        report,
        checkEarly: (value, check) => outline.earlyChecks.push({ value, check }),
      });
    const schedule = fields.schedule && compileSchedule(fields.schedule, report);
    if (fields.steps.steps.length === 0 && !response && outline.mistakes.length === 0) {
      report({
        code: 'invalid_value',
        path: ['steps'],
        message: 'A workflow needs at least one step, or a "response".',
      });
    }
    if (outline.mistakes.length > 0) return undefined;

    const nodes = [...outline.steps.keys()];
    const replyBody = fields.response?.body;
    const isJsonReply = replyBody && writtenContentType(fields.response?.headers) === undefined;
    const passedOn = isJsonReply ? markPassedOn(outline, replyBody) : undefined;
    const writes = nodes.filter((node) => node.action?.writes).map((node) => node.id);
    const { inputs, ...inputFacts } = analyseInputs(outline);
    const keepSpelling = response?.needsSpelling || nodes.some((node) => node.action?.needsSpelling);
    markOuterReads(outline);
    markNeverRead(outline, response !== undefined);
    const footprint = analyseFootprint(outline, fields.steps);
    const { description, access, timeout, durable, idempotencyKey, allow } = fields;
    const program = {
      steps: fields.steps,
      byId,
      byOutputName,
      response,
      passedOn: passedOn?.size ? passedOn : undefined,
      timeout,
      idempotencyKey,
      oneAtATime: definition.oneAtATime === false ? undefined : fields.oneAtATime,
      allow,
      tenant: fields.tenant,
      inputSchema,
      keepSpelling,
      vars: varsRead(outline),
      passedInputs: tracePassedInputs(outline),
      ...inputFacts,
    };
    if (schedule) checkScheduledInput(schedule, program, report);
    if (outline.mistakes.length > 0) return undefined;
    return {
      definition,
      description,
      access,
      route,
      inputSchema: fields.inputSchema,
      outputSchema: fields.outputSchema,
      inputs,
      writes,
      unread: unreadSteps(outline),
      neededFields: neededFields(outline),
      unrepeatable: nodes
        .filter(({ action }) => action?.writes && !action.isRepeatable)
        .map(({ id, block }) => ({ id, isCompensation: block.field === 'compensate' })),
      footprint,
      durable,
      schedule,
      program,
    };
  }
}

function checkRoute(text: string, access: Plan['access'], { report }: Outline, clashOf: RouteClash): Route | undefined {
  const route =
    access === 'internal' ? 'An internal workflow cannot have a route: no caller may reach it.' : parseRoute(text);
  if (typeof route === 'string') {
    report({ code: 'invalid_value', path: ['route'], message: route });
    return undefined;
  }
  const clash = clashOf(route);
  if (clash) report({ code: 'route_clash', path: ['route'], message: clash });
  return route;
}

function refused(code: Finding['code'], message: string): Compilation {
  return { plan: undefined, definition: undefined, findings: [{ code, path: '', line: 1, column: 1, message }] };
}

/** An expression that reads one wrong name twice is one mistake. */
function located(mistakes: readonly Mistake[], document: SourceDocument): Finding[] {
  const findings = document.locate(mistakes.slice(0, MAX_FINDINGS));
  return [...new Map(findings.map((finding) => [`${finding.path} ${finding.message}`, finding])).values()];
}
