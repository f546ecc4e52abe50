// Holds each fixture to its schema with Ajv, and writes the valid ones as TypeScript, so that the
// compiler holds them to the generated types. Usage: node fixtures.js SCHEMAS FIXTURES OUT.ts

import { readFileSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import formats from "ajv-formats";
import { Ajv2020 } from "ajv/dist/2020.js";

type Fixtures = Record<string, { valid: unknown[]; invalid: Record<string, unknown> }>;

const [schemas, fixtures, out] = process.argv.slice(2);
const read = <T>(dir: string, file: string): T => JSON.parse(readFileSync(join(dir, file), "utf8"));

const ajv = new Ajv2020({ strictTypes: false });
formats.default(ajv);
for (const file of readdirSync(schemas)) {
  ajv.addSchema(read<object>(schemas, file), file);
}

const faults: string[] = [];
const typed: string[] = [];
let count = 0;
for (const file of readdirSync(fixtures)) {
  const stem = file.replace(/\.json$/, ".schema");
  const { title } = read<{ title?: string }>(schemas, `${stem}.json`);
  for (const [name, { valid, invalid }] of Object.entries(read<Fixtures>(fixtures, file))) {
    const schema = name === title ? `${stem}.json` : `${stem}.json#/$defs/${name}`;
    for (const value of valid.filter((one) => !ajv.validate(schema, one))) {
      faults.push(`${name} refuses ${JSON.stringify(value)}`);
    }
    for (const [why] of Object.entries(invalid).filter(([, one]) => ajv.validate(schema, one))) {
      faults.push(`${name} accepts "${why}"`);
    }
    count += valid.length + Object.keys(invalid).length;
    const type = `import("./types/${stem}.js").${name}`;
    typed.push(`  ${name}: ${JSON.stringify(valid)} satisfies ${type}[],\n`);
  }
}
writeFileSync(out, `export const valid = {\n${typed.join("")}};\n`);

if (faults.length > 0) throw new Error(faults.join("\n"));
console.log(`TypeScript agrees on ${count} fixtures`);
