const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

exports.activate = () => {
  const command = workspace.getConfiguration("whytac").get("path");
  const documentSelector = [{ language: "coq" }, { language: "rocq" }];
  client = new LanguageClient("whytac", { command, args: ["lsp"] }, { documentSelector });
  return client.start();
};

exports.deactivate = () => client?.stop();
