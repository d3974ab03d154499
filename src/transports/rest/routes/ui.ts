import { readFile } from 'node:fs/promises';
import { extname, join } from 'node:path';
import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import { headerText } from '../../../engine/message/header-text.ts';
import type { Reply } from '../../../engine/message/messages.ts';
import { Failure } from '../../../failure/failure.ts';
import { packageFile } from '../../../package-files.ts';
import type { HttpCall } from '../http-call.ts';
import { type BuiltInRoute, redirectReply } from '../route.ts';

const FILE_NAME = /^(?:assets\/)?[\w-][\w.-]{0,200}$/;
const MEDIA_TYPES: Record<string, string> = {
  '.html': 'text/html; charset=utf-8',
  '.js': 'text/javascript; charset=utf-8',
  '.css': 'text/css; charset=utf-8',
  '.svg': 'image/svg+xml',
};
const POLICY = [
  "default-src 'self'",
  "style-src 'self' 'unsafe-inline'",
  "img-src 'self' data:",
  "object-src 'none'",
  "base-uri 'none'",
  "form-action 'self'",
  "frame-ancestors 'none'",
].join('; ');

/** The UI's static files. They hold no data, so they are open. */
export function uiRoutes(folder = packageFile('dist/ui')): BuiltInRoute[] {
  const gzipped = new Map<string, Buffer>();

  async function serve(call: HttpCall, name: string): Promise<Reply> {
    // Files under assets/ are named after their content, so they never change.
    const isAsset = name.startsWith('assets/');
    const headers: Reply['headers'] = {
      'content-type': MEDIA_TYPES[extname(name)] ?? 'application/octet-stream',
      'cache-control': isAsset ? 'public, max-age=31536000, immutable' : 'no-cache',
      'content-security-policy': POLICY,
      vary: 'Accept-Encoding',
    };
    if (!acceptsGzip(call)) return { status: 200, headers, body: await read(folder, name) };
    const body = gzipped.get(name) ?? (await promisify(gzip)(await read(folder, name)));
    if (isAsset) gzipped.set(name, body);
    return { status: 200, headers: { ...headers, 'content-encoding': 'gzip' }, body };
  }

  const open = { method: 'GET', open: true } as const;
  return [
    { ...open, path: '/', handle: () => redirectReply('/ui/') },
    { ...open, path: '/ui', handle: (call) => serve(call, 'index.html') },
    { ...open, path: '/ui/', handle: (call) => serve(call, 'index.html') },
    { ...open, path: '/ui/{file}', handle: (call, file) => serve(call, file) },
    { ...open, path: '/ui/assets/{file}', handle: (call, file) => serve(call, `assets/${file}`) },
  ];
}

async function read(folder: string, name: string): Promise<Buffer> {
  const bytes = FILE_NAME.test(name) && (await readFile(join(folder, name)).catch(() => undefined));
  if (!bytes) throw new Failure('not_found', 'The UI has no such file.');
  return bytes;
}

function acceptsGzip({ headers }: HttpCall): boolean {
  return /\bgzip\b(?!\s*;\s*q=0(?:\.0*)?\s*(?:,|$))/i.test(headerText(headers, 'accept-encoding') ?? '');
}
