// A web worker that places a graph's nodes, so that a large one does not freeze the page.
import { Graph, layout } from "../vendor/dagre.js";

/**
 * @typedef {{ x: number, y: number }} Point
 * @typedef {object} Shape
 * @property {[from: number, to: number][]} edges
 * @property {{ width: number, height: number }} size Of a node.
 * @property {"LR" | "TB"} direction
 * @typedef {object} Placing
 * @property {number} width
 * @property {number} height
 * @property {Record<number, Point>} centres Of the nodes that have an edge.
 * @property {string[]} paths An SVG path for each edge.
 */

/** The straight end of an edge, under its arrowhead. */
const ARROW = 8;

/**
 * @param {Shape} shape
 * @returns {Placing}
 */
function place({ edges, size, direction }) {
  const graph = new Graph();
  // The default gives shorter edges, but takes four times as long on a thousand nodes.
  const ranker = edges.length > 400 ? "tight-tree" : "network-simplex";
  graph.setGraph({
    rankdir: direction,
    ranker,
    nodesep: 18,
    ranksep: direction === "LR" ? 60 : 40,
    marginx: 6,
    marginy: 6,
  });
  const nodes = [...new Set(edges.flat())];
  for (const node of nodes) graph.setNode(String(node), { ...size });
  for (const [from, to] of edges) graph.setEdge(String(from), String(to), {});
  layout(graph);
  const { width, height } = graph.graph();
  return {
    width,
    height,
    centres: Object.fromEntries(nodes.map((node) => [node, graph.node(String(node))])),
    paths: edges.map((ends) => {
      const [from, to] = ends.map(String);
      // Between its ends, an edge has a point in each gap and one in each rank that it crosses.
      const crossings = graph
        .edge(from, to)
        .points.slice(1, -1)
        .filter((/** @type {Point} */ _, /** @type {number} */ at) => at % 2);
      return path([graph.node(from), ...crossings, graph.node(to)], { size, direction });
    }),
  };
}

/**
 * Straight through each rank and bent only in the gaps, so that it crosses no node.
 * @param {Point[]} centres One in each rank.
 * @param {Omit<Shape, "edges">} shape
 */
function path(centres, { size, direction }) {
  const [axis, depth] =
    direction === "LR"
      ? /** @type {const} */ (["x", size.width])
      : /** @type {const} */ (["y", size.height]);
  const reach = (Math.sign(centres[1][axis] - centres[0][axis]) * depth) / 2;
  /** @type {(centre: Point, to: number) => string} */
  const moved = ({ x, y }, to) => (axis === "x" ? `${to} ${y}` : `${x} ${to}`);
  const bends = centres.slice(1).map((to, at) => {
    const from = centres[at];
    const middle = (from[axis] + to[axis]) / 2;
    const start = `${at === 0 ? "M" : "L"}${moved(from, from[axis] + reach)}`;
    const bend = `C${moved(from, middle)} ${moved(to, middle)} ${moved(to, to[axis] - reach - Math.sign(reach) * ARROW)}`;
    return `${start}${bend}L${moved(to, to[axis] - reach)}`;
  });
  return bends.join("");
}

addEventListener("message", (event) => postMessage(place(event.data)));
