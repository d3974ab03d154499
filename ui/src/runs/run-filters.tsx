import { type ReactNode, useId, useState } from 'react';
import type { RunState } from '../../../src/engine/trace.ts';
import { failureCodes } from '../../../src/failure/codes.ts';
import { api } from '../api/api.ts';
import { useResource } from '../api/use-resource.ts';
import { Button } from '../components/button.tsx';
import { SearchField } from '../components/search-field.tsx';
import { TextFilter } from '../components/text-filter.tsx';
import { toast } from '../components/toast.tsx';
import { useTyped } from '../components/use-typed.ts';
import { findByShortId, isShortId } from './short-id.ts';

export const FILTERS = ['workflow', 'state', 'attention', 'code', 'caller', 'tenant', 'since', 'until'] as const;
export type Filter = Record<(typeof FILTERS)[number], string>;

interface Props {
  filter: Filter;
  /** It is the page of one workflow. */
  isFixed: boolean;
  onChange(changes: Partial<Filter> & { run?: string }): void;
}

const STATES: RunState[] = ['queued', 'running', 'waiting', 'completed', 'failed', 'cancelled', 'interrupted'];
const UUID = /[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}/gi;
const NO_FILTER = Object.fromEntries(FILTERS.map((name) => [name, ''])) as Filter;

/** The run that pasted text names: a bare id, or a whole error reply, header or log line. */
function runIdIn(text: string): string | undefined {
  const label = text.search(/run[-_ ]?id/i);
  return text.slice(Math.max(label, 0)).match(UUID)?.[0].toLowerCase();
}

export function RunFilters({ filter, isFixed, onChange }: Props): ReactNode {
  const further = [filter.attention, filter.code, filter.caller, filter.tenant, filter.since, filter.until];
  const [isOpened, setOpened] = useState(false);
  const isOpen = isOpened || further.some(Boolean);
  const choice = (name: keyof Filter, label: string, options: string[][]): ReactNode => (
    <select aria-label={label} value={filter[name]} onChange={(event) => onChange({ [name]: event.target.value })}>
      {options.map(([value, text = value]) => (
        <option key={value} value={value}>
          {text}
        </option>
      ))}
    </select>
  );
  const clear = (): void => {
    setOpened(false);
    onChange(NO_FILTER);
  };
  return (
    <>
      <header className="page-header run-search">
        <h1>Runs</h1>
        <span className="spacer" />
        <Search filter={filter} isFixed={isFixed} onChange={onChange} />
        {choice('state', 'State', [['', 'Any state'], ...STATES.map((state) => [state])])}
        <Button icon={isOpen ? 'close' : 'filter'} onClick={isOpen ? clear : () => setOpened(true)}>
          {isOpen ? 'Clear filters' : 'More filters'}
        </Button>
      </header>
      {isOpen && (
        <div className="run-filters">
          {choice('attention', 'Attention', [
            ['', 'Any attention'],
            ['true', 'Needs a person'],
            ['false', 'Needs nobody'],
          ])}
          {choice('code', 'Error code', [
            ['', 'Any error code'],
            ...Object.keys(failureCodes)
              .sort()
              .map((code) => [code]),
          ])}
          <TextFilter label="Caller" value={filter.caller} onChange={(caller) => onChange({ caller })} />
          <TextFilter label="Tenant" value={filter.tenant} onChange={(tenant) => onChange({ tenant })} />
          <TimeFilter label="Since" value={filter.since} onChange={(since) => onChange({ since })} />
          <TimeFilter label="Until" value={filter.until} onChange={(until) => onChange({ until })} />
        </div>
      )}
    </>
  );
}

function Search({ filter, isFixed, onChange }: Props): ReactNode {
  const workflow = isFixed ? undefined : filter.workflow;
  const listId = useId();
  const known = useResource(api.workflows).data ?? [];
  const names = workflow === undefined ? [] : known.map(({ name }) => name);
  const [text, setText] = useTyped(workflow ?? '');
  const openShort = (short: string): void =>
    void findByShortId(short, filter).then(
      (run) => onChange({ run }),
      (error: Error) => toast(error.message, 'bad'),
    );
  const type = (typed: string): void => {
    const run = names.includes(typed) ? undefined : runIdIn(typed);
    setText(run ? (workflow ?? '') : typed);
    if (run) onChange({ run });
    else if (typed === '' || names.includes(typed)) onChange({ workflow: typed });
    // The text stays, as it may be the start of a whole id that is being typed.
    else if (isShortId(typed.trim())) openShort(typed.trim());
  };
  const submit = (typed: string): void => {
    if (isShortId(typed) && !names.includes(typed)) openShort(typed);
    else if (workflow !== undefined) onChange({ workflow: typed });
  };
  return (
    <>
      <SearchField
        label={workflow === undefined ? 'Paste a run id' : 'Run id or workflow'}
        list={listId}
        value={text}
        onChange={type}
        onKeyDown={(event) => event.key === 'Enter' && submit(text.trim())}
      />
      <datalist id={listId}>
        {names.map((name) => (
          <option key={name} value={name} />
        ))}
      </datalist>
    </>
  );
}

interface FieldProps {
  label: string;
  value: string;
  onChange(value: string): void;
}

/** The field shows the browser's own time. The link holds UTC, so that it means the same to whoever gets it. */
function TimeFilter({ label, value, onChange }: FieldProps): ReactNode {
  const time = new Date(/^\d+$/.test(value) ? Number(value) : value);
  const local = new Date(time.getTime() - time.getTimezoneOffset() * 60_000).toJSON()?.slice(0, 16) ?? '';
  const [text, setText] = useTyped(local);
  const type = (typed: string): void => {
    setText(typed);
    // A year that is still being typed is no time to search by.
    if (typed === '' || /^[12]\d{3}-/.test(typed)) onChange(new Date(typed).toJSON() ?? '');
  };
  return (
    <label className="row hint">
      {label}
      <input type="datetime-local" value={text} onChange={(event) => type(event.target.value)} />
    </label>
  );
}
