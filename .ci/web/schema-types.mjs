// Prints TypeScript types for a folder of schemas, so that the page is checked against them.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { compile } from "json-schema-to-typescript";

const folder = process.argv[2];
/** @param {string} file */
const read = (file) => readFileSync(join(folder, file), "utf8");

/** @type {(key: string, value: any) => unknown} */
function localise(_, value) {
  if (typeof value?.$ref !== "string") return value;
  const [file, pointer] = value.$ref.split("#");
  return { $ref: `#${pointer ?? `/$defs/${JSON.parse(read(file)).title}`}` };
}

const $defs = {};
for (const file of readdirSync(folder)) {
  const { $defs: named, $id: _, ...root } = JSON.parse(read(file), localise);
  Object.assign($defs, named, root.title && { [root.title]: root });
}
const options = { unreachableDefinitions: true, additionalProperties: false, format: false };
console.log(await compile({ type: "object", $defs }, "Schemas", options));
