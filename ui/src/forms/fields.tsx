import { type ReactNode, useState } from 'react';
import { isJsonObject } from '../../../src/data/json.ts';
import { formatPath, type Path } from '../../../src/document/finding.ts';
import { namesUpstream } from '../code/suggestions.ts';
import { Prose } from '../components/format.tsx';
import { valueAt } from '../definition/paths.ts';
import { applyWithRenaming } from '../definition/rename.ts';
import { holdsSteps, optionsOf } from '../definition/schema.ts';
import { useEditing } from '../editor/editing.ts';
import { AddChip, type ControlProps, FindingsAt, RemoveButton, StepLinks } from './field-parts.tsx';
import { KeyInput } from './key-input.tsx';
import { Choice, ExpressionInput, KindMenu, PlainInput } from './scalars.tsx';
import { SuggestedKeys } from './suggested-keys.tsx';

/** The right control for a schema and for what is written. */
function Control(props: ControlProps): ReactNode {
  const { schema, path } = props;
  const { definition } = useEditing();
  const value = valueAt(definition, path);
  const fits = (isRightType: boolean): boolean => isRightType || value === undefined || value === null;
  const isScalar = !isJsonObject(value) && !Array.isArray(value);
  if (holdsSteps(schema)) return <StepLinks {...props} />;
  if (schema.type === 'object' && fits(isJsonObject(value))) {
    return <div className="nested">{schema.properties ? <ObjectFields {...props} /> : <Entries {...props} />}</div>;
  }
  if (schema.type === 'array' && fits(Array.isArray(value))) return <Items {...props} />;
  if (isScalar && (schema['x-field'] === 'code' || namesUpstream(definition, path)))
    return <ExpressionInput {...props} />;
  if (isScalar && (schema.type === 'boolean' || optionsOf(schema).length > 0)) return <Choice {...props} />;
  if (isScalar && ['string', 'integer', 'number'].includes(String(schema.type))) return <PlainInput {...props} />;
  return <AnyValue {...props} />;
}

interface ObjectProps extends ControlProps {
  hidden?: string[];
}

/** Optional fields that are changed so often that they are shown even while they are not written. */
const PINNED =
  /^(description|route|access|response\.body|(steps.*\]\.(compensate\.)?)?timeout|schedule\.cron|.*\.target\.(url|method))$/;

/** The fields that are required or written, and a chip to add each of the others. */
export function ObjectFields({ schema, path, removal, hidden = [] }: ObjectProps): ReactNode {
  const { draft, definition, language, isReadOnly } = useEditing();
  const [opened, setOpened] = useState<string[]>([]);
  const [newest, setNewest] = useState<string>();
  const value = valueAt(definition, path);
  const written = Object.keys(isJsonObject(value) ? value : {});
  const keys = [...new Set([...Object.keys(schema.properties ?? {}), ...written])].filter(
    (key) => !hidden.includes(key),
  );
  const isRequired = (key: string): boolean => schema.required?.includes(key) === true;
  // An `operation` stands for a url and a method, and `every` for a cron.
  const isReplaced = written.includes('operation') || written.includes('every');
  const isPinned = (key: string): boolean => !isReplaced && PINNED.test(formatPath([...path, key]));
  const isShown = (key: string): boolean =>
    written.includes(key) || (!isReadOnly && (isRequired(key) || isPinned(key) || opened.includes(key)));
  const schemaOf = (key: string): ControlProps['schema'] => language.child(schema, key, valueAt(value, [key]));
  const removalOf = (key: string): Path => (removal && written.join() === key ? removal : [...path, key]);

  const open = (key: string): void => setOpened((before) => (before.includes(key) ? before : [...before, key]));
  const remove = (key: string): void => {
    setOpened(opened.filter((other) => other !== key));
    if (written.includes(key))
      draft.change((text) => applyWithRenaming(text, { op: 'remove', path: removalOf(key) }, language));
  };
  const add = (key: string): void => {
    open(key);
    setNewest(key);
  };

  return (
    <>
      {keys.filter(isShown).map((key) => (
        // A field that is being cleared to be typed afresh must stay.
        <fieldset key={key} className="field" data-path={formatPath([...path, key])} onFocus={() => open(key)}>
          <div className="field-name">
            <span>{key}</span>
            <span className="hint truncate spacer" title={schemaOf(key).description}>
              <Prose text={schemaOf(key).description} />
            </span>
            {!isRequired(key) && (written.includes(key) || !isPinned(key)) && (
              <RemoveButton path={[...path, key]} onRemove={() => remove(key)} />
            )}
          </div>
          <Control
            schema={schemaOf(key)}
            path={[...path, key]}
            removal={isRequired(key) ? undefined : removalOf(key)}
            hasFocus={key === newest}
          />
          <FindingsAt path={[...path, key]} />
        </fieldset>
      ))}
      {!isReadOnly && !keys.every(isShown) && (
        <div className="row wrap chips">
          {keys.map(
            (key) =>
              !isShown(key) && (
                <AddChip key={key} label={key} hint={schemaOf(key).description} onClick={() => add(key)} />
              ),
          )}
        </div>
      )}
    </>
  );
}

/** An object whose keys are the author's own, such as a query or a mapping. */
function Entries({ schema, path, hasFocus }: ControlProps): ReactNode {
  const { draft, definition, keysAt, language, isReadOnly } = useEditing();
  const [newest, setNewest] = useState<string>();
  const value = valueAt(definition, path);
  const keys = isJsonObject(value) ? keysAt(path) : [];
  const add = (key: string): void => {
    draft.edit({ op: 'set', path: [...path, key], value: language.blank(language.child(schema, key, undefined)) });
    setNewest(key);
  };
  return (
    <div className="entries">
      {keys.map((key, index) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: a row keeps the focus while its key is renamed.
        <div key={index} className="entry" data-path={formatPath([...path, key])}>
          <KeyInput
            path={path}
            name={key}
            taken={keys}
            onName={(name) => draft.edit({ op: 'rename', path: [...path, key], key: name })}
          />
          <Control
            schema={language.child(schema, key, valueAt(value, [key]))}
            path={[...path, key]}
            hasFocus={key === newest}
          />
          <RemoveButton path={[...path, key]} />
          <FindingsAt path={[...path, key]} />
        </div>
      ))}
      {!isReadOnly && <SuggestedKeys path={path} taken={keys} onAdd={add} />}
      {!isReadOnly && (
        <KeyInput key={keys.length} path={path} taken={keys} hasFocus={hasFocus && !newest} onName={add} />
      )}
    </div>
  );
}

function Items({ schema, path }: ControlProps): ReactNode {
  const { draft, definition, language, isReadOnly } = useEditing();
  const value = valueAt(definition, path);
  const items = Array.isArray(value) ? value : [];
  const blank = language.blank(language.child(schema, 0, undefined));
  return (
    <div className="entries">
      {items.map((item, index) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: an item is known only by its position.
        <div key={index} className="entry item" data-path={formatPath([...path, index])}>
          <Control schema={language.child(schema, index, item)} path={[...path, index]} />
          <RemoveButton path={[...path, index]} />
          <FindingsAt path={[...path, index]} />
        </div>
      ))}
      {!isReadOnly && (
        <AddChip
          label="item"
          onClick={() => draft.edit({ op: 'insert', path: [...path, items.length], value: blank })}
        />
      )}
    </div>
  );
}

/** A place where any JSON may stand. Its type is chosen from a menu, never guessed from what is typed. */
function AnyValue(props: ControlProps): ReactNode {
  const { path, hasFocus } = props;
  const inner = { path, hasFocus, schema: {} };
  return (
    <KindMenu path={path}>
      {(kind) => {
        if (kind === 'object' || kind === 'list') {
          return <div className="nested">{kind === 'list' ? <Items {...inner} /> : <Entries {...inner} />}</div>;
        }
        if (kind === 'boolean') return <Choice path={path} schema={{ type: 'boolean' }} />;
        if (kind === 'number') return <PlainInput path={path} schema={{ type: 'number' }} />;
        return kind === 'null' ? <code className="hint spacer">null</code> : <ExpressionInput {...props} />;
      }}
    </KindMenu>
  );
}
