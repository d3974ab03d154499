import type { ASTNode } from '@marcbachmann/cel-js';
import { asBytes } from '../functions/coding.ts';
import { View } from '../value.ts';
import type { Term, TermSite } from './compilation.ts';

/**
 * An argument that is taken for its bytes. `request.raw` then gives the bytes that came, alone or joined to other text
 * with `+`, since its text has lost any byte order mark and would be written in UTF-8.
 */
export function compileBytes(node: ASTNode, site: TermSite): Term {
  const pieces = joinedPieces(node);
  if (!pieces.some(isRaw)) return site.compile(node, site);
  const runs = pieces.map((piece): Term['run'] => {
    const { run, place } = site.compile(piece, site);
    if (!isRaw(piece) || place?.root !== 'request') return run;
    return (frame) => {
      const request = frame.scope.read('request');
      return (request instanceof View && request.bytesOf?.('raw')) || run(frame);
    };
  });
  return { run: (frame) => Buffer.concat(runs.map((run) => asBytes(run(frame)))) };
}

function joinedPieces(node: ASTNode): ASTNode[] {
  return node.op === '+' ? node.args.flatMap(joinedPieces) : [node];
}

function isRaw(node: ASTNode): boolean {
  return node.op === '.' && node.args[1] === 'raw' && node.args[0].op === 'id' && node.args[0].args === 'request';
}
