import { describe, expect, it } from 'vitest';
import { parseJson } from '../json-text.ts';
import { XSI } from './mapping.ts';
import { readXml } from './read.ts';
import { writeXml } from './write.ts';

const read = (xml, options = {}) => readXml(Buffer.from(xml), { nesting: 256, ...options });
const write = (json) => writeXml(parseJson(json, { keepSpelling: true })).replace(/^<\?xml .*?\?>/, '');
const xsi = `xmlns:xsi="${XSI}"`;

describe('XML to JSON', () => {
  it.each([
    ['<r id="1">\n <zip>00501</zip>\n <e/>\n <s> </s>\n</r>', { '@id': '1', zip: '00501', e: '', s: ' ' }],
    ['<r><i>a</i><j/><i>b</i><i/></r>', { i: ['a', 'b', ''], j: '' }],
    ['<r c="EUR">1.50</r>', { '@c': 'EUR', '#text': '1.50' }],
    ['<?p?><r>a<!-- c -->b<?p q?><![CDATA[<&]]>&#233;&amp;lt;</r>', 'ab<&é&lt;'],
    ['<r>one <b>two</b> <i/></r>', { '#content': ['one ', { b: 'two' }, ' ', { i: '' }] }],
    ['<r>\u00a0<b/></r>', { '#content': ['\u00a0', { b: '' }] }],
    ['<r>\ufeffa text of some length</r>', '\ufeffa text of some length'],
    ['<!DOCTYPE r [<!ENTITY e "x">]><r a="1&e;&amp;&#38;2" b=""/>', { '@a': '1x&&2', '@b': '' }],
    [
      '<r xmlns="u:d" xmlns:p="u:p"><p:a p:b="1" xml:lang="en"/></r>',
      { '@xmlns': 'u:d', '@xmlns:p': 'u:p', 'p:a': { '@p:b': '1', '@xml:lang': 'en' } },
    ],
    [`<r><a ${xsi} xsi:nil="true" xsi:type="int"/><b xmlns:i="${XSI}" i:nil="1"/></r>`, { a: null, b: null }],
    [`<r ${xsi} xsi:nil="true" c="EUR"/>`, { '@c': 'EUR', '#text': null }],
    [`<r ${xsi} xsi:nil="true">5</r>`, { '@xmlns:xsi': XSI, '@xsi:nil': 'true', '#text': '5' }],
    ['<r nil="true"/>', { '@nil': 'true' }],
    ['<r><a_x0020_b>1</a_x0020_b><_x0000_/></r>', { 'a b': '1', _x0000_: '' }],
    ['<r><__proto__>1</__proto__><constructor/></r>', JSON.parse('{"__proto__":"1","constructor":""}')],
    ['<!DOCTYPE r [<!ENTITY e "<b>x</b>"><!ATTLIST r v CDATA "2">]><r>&e;&e;</r>', { '@v': '2', b: ['x', 'x'] }],
    ['<!DOCTYPE r SYSTEM "absent.dtd" [<!-- <!ENTITY e SYSTEM "x"> -->]><r/>', ''],
  ])('reads %s', (xml, r) => {
    expect(JSON.stringify(read(xml))).toBe(JSON.stringify({ r }));
  });

  it('makes lists of the elements named, with or without their prefix', () => {
    const xml = '<r xmlns:p="u:p"><p:a>1</p:a><p:b>2</p:b><p:b>3</p:b><c/></r>';
    expect(read(xml, { lists: ['a', 'p:b'] }).r).toMatchObject({ 'p:a': ['1'], 'p:b': ['2', '3'], c: '' });
    expect(read(xml, { lists: ['p:a'], prefixes: 'drop' })).toEqual({ r: { a: ['1'], b: ['2', '3'], c: '' } });
  });

  it('reads names whose prefixes are not declared', () => {
    const xml = '<s:r xmlns="not a uri" s:id="1"><s:a xsi:nil="true" xsi:type="int"/></s:r>';
    expect(read(xml)).toEqual({ 's:r': { '@xmlns': 'not a uri', '@s:id': '1', 's:a': null } });
    expect(read(xml, { prefixes: 'drop' })).toEqual({ r: { '@id': '1', a: null } });
  });

  it('drops prefixes without losing a value', () => {
    const xml = '<p:r xmlns:p="u:p" p:id="1"><p:a>x</p:a><a p:t="2" t="3"/><b xmlns="u:b">y</b></p:r>';
    expect(read(xml, { prefixes: 'drop' })).toEqual({
      r: { '@id': '1', a: ['x', { '@p:t': '2', '@t': '3' }], b: 'y' },
    });
  });

  it('takes the encoding from the BOM, then the Content-Type, then the declaration', () => {
    const declaring = (encoding) => `<?xml version="1.0" encoding="${encoding}"?><r>é</r>`;
    expect(read(Buffer.from(declaring('ISO-8859-1'), 'latin1'))).toEqual({ r: 'é' });
    expect(read(declaring('utf-16'), { contentType: 'text/xml; charset=utf-8' })).toEqual({ r: 'é' });
    expect(() => read(declaring('utf-16'))).toThrow('names an encoding that its bytes are not in');
    const marked = Buffer.from(`\ufeff${declaring('UTF-16')}`, 'utf16le');
    expect([read(marked), read(marked, { contentType: 'text/xml; charset=utf-8' })]).toEqual([{ r: 'é' }, { r: 'é' }]);
  });

  const laughs = Array.from({ length: 9 }, (_, n) => `<!ENTITY e${n + 1} "${`&e${n};`.repeat(10)}">`).join('');
  it.each([
    ['<r>\n<secret></r>', /line 2, .* closing tag/],
    ['<r>\n\n<secret>', /line 3, .* ends before/],
    ['<r><![CDATA[secret', /ends before/],
    ['<r/><secret/>', /follows the root/],
    ['secret', /does not start with an element/],
    ['<r>a & secret</r>', /&amp;/],
    ['<r secret="1" secret="2"/>', /repeated/],
    ['<r secret=1/>', /attribute is malformed/],
    ['<r>1 < 2</r>', /&lt;/],
    ['<!DOCTYPE r><secret:r/>', /prefix is not declared/],
    [`<r>${'<p:a/>'.repeat(200)}\n&secret;</r>`, /line 2, .* entity is not declared/],
    ['<r>&#1;</r>', /character/],
    [Buffer.from('<r>\n\xe9</r>', 'latin1'), /line 2, .* encoding/],
    ['<r>&secret;</r>', /entity is not declared/],
    ['<!DOCTYPE r SYSTEM "absent.dtd"><r>&secret;</r>', /entity is not declared/],
    ['<!DOCTYPE r [<!ENTITY e SYSTEM "secret.txt">]><r>&e;</r>', /external entity/],
    ['<!DOCTYPE r [<!ENTITY e PUBLIC "p" "secret.txt">]><r>&e;</r>', /external entity/],
    [`<!DOCTYPE r [<!ENTITY e0 "secret">${laughs}]><r>&e9;</r>`, /expand too far/],
    ['<!DOCTYPE r [<!ENTITY e "&e;">]><r>&e;</r>', /expand too far/],
  ])('refuses malformed or unsafe document %#', (xml, cause) => {
    expect(() => read(xml)).toThrow(cause);
    expect(() => read(xml)).not.toThrow(/secret/);
  });

  it('allows exactly limits.nesting levels', () => {
    const nested = (depth) => '<a>'.repeat(depth) + '</a>'.repeat(depth);
    expect(JSON.stringify(read(nested(1000), { nesting: 1000 }))).toHaveLength(6002);
    for (const depth of [257, 100_000]) expect(() => read(nested(depth))).toThrow('limits.nesting (256)');
  });
});

describe('JSON to XML', () => {
  it.each([
    ['{"o":{"n":[1,2],"@id":"a&\\"\\n","p":10.50}}', '<o id="a&amp;&quot;&#10;"><n>1</n><n>2</n><p>10.50</p></o>'],
    [
      '{"first name":"<x>\\r","1":true}',
      '<root><_x0031_>true</_x0031_><first_x0020_name>&lt;x&gt;&#13;</first_x0020_name></root>',
    ],
    ['{"a":[1]}', '<root><a>1</a></root>'],
    ['[1,[2],{}]', '<root><item>1</item><item><item>2</item></item><item/></root>'],
    ['"x"', '<root>x</root>'],
    ['{"@id":1}', '<root id="1"/>'],
    ['{"a":null}', `<a ${xsi} xsi:nil="true"/>`],
    [`{"a":{"@xmlns:xsi":"${XSI}","b":null}}`, `<a ${xsi}><b xsi:nil="true"/></a>`],
    ['{"p:a":{"@xmlns:p":"u:p","p:b":1,"q:c":2}}', '<p:a xmlns:p="u:p"><p:b>1</p:b><q_x003A_c>2</q_x003A_c></p:a>'],
    ['{"a":{"@graph":[{"b":1}]}}', '<a><_x0040_graph><b>1</b></_x0040_graph></a>'],
    ['{"p":{"#content":["one ",{"b":"two"},3]}}', '<p>one <b>two</b>3</p>'],
  ])('writes %s', (json, xml) => {
    expect(write(json)).toBe(xml);
  });

  it.each([
    ['{"a":{"b":["x","\\u0000"]}}', 'a.b[1] has the character U+0000'],
    ['{"a":{"@b":"\\ud800"}}', 'a.@b has the character U+D800'],
    ['{"a\\u0001":1}', 'U+0001'],
    ['{"a":{"":1}}', 'empty key'],
    ['{"a":{"@xmlns:p":""}}', 'needs a namespace'],
  ])('refuses %s', (json, cause) => {
    expect(() => write(json)).toThrow(cause);
  });
});
