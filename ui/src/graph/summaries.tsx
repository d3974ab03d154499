import type { ReactNode } from 'react';
import { type Json, scalarText } from '../../../src/data/json.ts';
import { Badge, Endpoint } from '../components/badges.tsx';
import { brief, type Step } from '../definition/outline.ts';
import { textAt, valueAt } from '../definition/paths.ts';
import { holdsSteps } from '../definition/schema.ts';
import { useEditing } from '../editor/editing.ts';

/** A step's request, or else what its type requires. */
export function Summary({ step }: { step: Step }): ReactNode {
  const { language } = useEditing();
  const [url, method, operation] = ['url', 'method', 'operation'].map((key) => textAt(step.value, 'target', key));
  if (url) return <Endpoint method={method ?? 'GET'} path={url.replace(/^\w+:\/\/[^/]+(?=\/.)/, '')} />;
  // A gRPC method's package is the least telling part of it.
  const called = operation ?? (method?.includes('/') ? method.replace(/^.*\./, '') : undefined);

  const { required = [], properties = {} } = language.step(step.value);
  const hasBranches = step.lanes.some(({ layout, isAside }) => layout === 'branch' && !isAside);
  const keys = required.filter((key) => !(key in language.commonFields) && !holdsSteps(properties[key] ?? {}));
  const words = (hasBranches ? [] : keys).flatMap((key, index) => {
    const value = valueAt(step.value, [key]);
    if (!value || key === 'target' || (index > 0 && scalarText(value) === undefined)) return [];
    return properties[key]?.['x-field'] === 'condition' ? [key, brief(value)] : [brief(value)];
  });
  const text = (called ?? [step.type, ...words].join(' ')).slice(0, 120);
  return (
    <code className="truncate" title={text}>
      {text}
    </code>
  );
}

/** The settings that decide when, for whom and how a workflow runs. */
const REQUEST_MARKS: Record<string, (value: Json) => string | false> = {
  schedule: () => 'scheduled',
  oneAtATime: (value) => value !== false && 'one at a time',
  tenant: () => 'per tenant',
  allow: () => 'restricted',
  durable: (value) => value === false && 'not durable',
};

export function RequestMarks(): ReactNode {
  const { definition } = useEditing();
  return Object.entries(REQUEST_MARKS).map(([key, labelOf]) => {
    const value = definition[key];
    const label = value !== undefined && labelOf(value);
    return (
      label && (
        <Badge key={key} title={brief(value)}>
          {label}
        </Badge>
      )
    );
  });
}
