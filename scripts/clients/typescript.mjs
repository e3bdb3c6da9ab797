// Fast, then guided, with both generations of the TypeScript SDK. Arguments: a client's entry as JSON, a query.
import * as current from "@modelcontextprotocol/client";
import * as currentStdio from "@modelcontextprotocol/client/stdio";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const [entry, query] = [JSON.parse(process.argv[2]), process.argv[3]];
const generations = [
  [Client, StdioClientTransport, StreamableHTTPClientTransport, {}],
  [
    current.Client,
    currentStdio.StdioClientTransport,
    current.StreamableHTTPClientTransport,
    { versionNegotiation: { mode: "auto" } },
  ],
];
for (const [Client, Stdio, Http, options] of generations) {
  const client = new Client({ name: "check", version: "1" }, options);
  await client.connect(entry.url ? new Http(new URL(entry.url)) : new Stdio(entry));
  const search = async (args) =>
    JSON.parse((await client.callTool({ name: "session_search", arguments: args })).content[0].text);
  const [hit] = (await search({ query })).results;
  const anchors = [{ session_id: hit.session_id, around_message_id: hit.match_message_id }];
  console.log(JSON.stringify([hit, await search({ anchors })]));
  await client.close();
}
