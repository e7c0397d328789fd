/** The first line of an ES module bundle, which gives the CommonJS code in it a `require`. */
export const REQUIRE_BANNER = `const require = process.getBuiltinModule('module').createRequire(import.meta.url);`;
