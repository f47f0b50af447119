// Starts `proviso lsp` for .req files.
const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

exports.activate = () => {
  const server = { command: workspace.getConfiguration("proviso").get("path"), args: ["lsp"] };
  const documentSelector = [{ language: "proviso" }];
  client = new LanguageClient("proviso", "Proviso", server, { documentSelector });
  return client.start();
};

exports.deactivate = () => client?.stop();
