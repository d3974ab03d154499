import { isJsonObject, type Json, objectAt } from '../data/json.ts';
import { stringifyJson } from '../data/json-text.ts';
import { curlExample, signatureHeaders } from './curl-example.ts';
import type { Endpoint, Field } from './endpoint.ts';
import { html, Markup } from './html.ts';
import { PAGE_STYLE } from './page-style.ts';
import type { DocumentedReply } from './replies.ts';

/** Keywords that have a column, or rows, of their own. All others are listed as they stand. */
const SHOWN_APART = ['type', 'description', 'properties', 'required'];

export function buildPage(endpoints: Endpoint[], origin: string): string {
  return html`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>API Bridge: API docs</title>
<style>${new Markup(PAGE_STYLE)}</style>
<nav aria-label="Workflows">
  <strong>API Bridge</strong>
  ${endpoints.map(({ workflow: { name }, method }) => html`<a href="#${name}">${badge(method)} ${name}</a>`)}
</nav>
<main>
  <h1>API docs</h1>
  <p>The base address is <code>${origin}</code>. The examples take your key from <code>$BRIDGE_KEY</code>.</p>
  <p>Send your key as <code>Bridge-Key</code> or <code>Authorization: Bearer</code>. Every reply has a
  <code>Bridge-Run-Id</code>. A failure is <code>application/problem+json</code> with a stable <code>code</code>.
  For tools there is <a href="openapi.json">openapi.json</a>.</p>
  ${endpoints.length === 0 ? html`<section><p>There is no workflow that you can call yet.</p></section>` : endpoints.map((endpoint) => section(endpoint, origin))}
</main>
</html>`.text;
}

function badge(method: string): Markup {
  return html`<span class="method ${method.toLowerCase()}">${method}</span>`;
}

function section(endpoint: Endpoint, origin: string): Markup {
  const { method, path, fields, replies, workflow } = endpoint;
  const { description, access, inputSchema } = workflow.plan;
  return html`<section id="${workflow.name}">
  <h2>${workflow.name} <small>version ${workflow.version} · ${access === 'anonymous' ? 'open to anyone' : 'needs a key'}</small></h2>
  <p class="address">${badge(method)} <code>${path}</code></p>
  ${description && html`<p class="description">${description.trim()}</p>`}
  <h3>Input</h3>
  ${fields.length > 0 ? table(fields) : html`<p>${endpoint.body === 'any' ? 'The request body.' : 'No named input.'}</p>`}
  ${inputSchema && html`<details><summary>The whole schema</summary><pre>${indented(inputSchema, '')}</pre></details>`}
  <h3>Reply</h3>
  ${replies.map(replyLine)}
  <h3>Example</h3>
  <pre tabindex="0">${curlExample(endpoint, origin)}</pre>
  ${signatureHeaders(endpoint).map(({ name, variable }) => html`<p>Set <code>$${variable}</code> to the <code>${name}</code> that goes with exactly this body.</p>`)}
</section>`;
}

function replyLine({ status, mediaType, schema }: DocumentedReply): Markup {
  const keys = Object.keys(objectAt(schema, 'properties'));
  return html`<p>${status} ${schema && html`<code>${mediaType}</code>`}${keys.map((key, index) => html`${index ? ', ' : ' with '}<code>${key}</code>`)}</p>`;
}

function table(fields: Field[]): Markup {
  return html`<div class="scrolls"><table>
    <thead><tr><th>Name<th>In<th>Type<th>Notes</thead>
    <tbody>${fields.flatMap(withNestedFields).map(row)}</tbody>
  </table></div>`;
}

/** A field, then its own fields as `address.city` or `lines[].price`. */
function withNestedFields(field: Field): Field[] {
  const { items, ...withoutItems } = field.schema;
  const isListOfObjects = isJsonObject(items) && isJsonObject(items.properties);
  const holder = isListOfObjects ? items : field.schema;
  const properties = objectAt(holder, 'properties');
  const nested = Object.keys(properties).map((key) => ({
    name: `${field.name}${isListOfObjects ? '[]' : ''}.${key}`,
    place: field.place,
    required: [holder.required].flat().includes(key),
    schema: objectAt(properties, key),
  }));
  return [isListOfObjects ? { ...field, schema: withoutItems } : field, ...nested.flatMap(withNestedFields)];
}

function row({ name, place, required, schema }: Field): Markup {
  const rules = Object.entries(schema).filter(([keyword]) => !SHOWN_APART.includes(keyword));
  return html`<tr>
    <td><code>${name}</code>${required && html` <span class="required">required</span>`}
    <td>${place}
    <td>${[schema.type ?? (place === 'body' ? 'any' : 'string')].flat().join(' or ')}
    <td>${typeof schema.description === 'string' && html`<div>${schema.description}</div>`}
      ${rules.map(([keyword, value]) => html`<span class="rule">${keyword} <code>${stringifyJson(value)}</code></span> `)}`;
}

/** `JSON.stringify` can indent, but not write an exact number. Lists stay on one line. */
function indented(value: Json, indent: string): string {
  if (!isJsonObject(value) || !Object.values(value).some(isJsonObject)) return stringifyJson(value);
  const inner = `${indent}  `;
  const lines = Object.entries(value).map(([key, item]) => `${inner}${JSON.stringify(key)}: ${indented(item, inner)}`);
  return `{\n${lines.join(',\n')}\n${indent}}`;
}
