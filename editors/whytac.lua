-- Neovim: put this in init.lua. `:lua vim.lsp.buf.code_action()` then lists the suggestions.
vim.api.nvim_create_autocmd({ "BufRead", "BufNewFile" }, { pattern = "*.v", command = "set filetype=coq" })

local client
vim.api.nvim_create_autocmd("FileType", {
  pattern = "coq",
  callback = function(event)
    local config = { name = "whytac", cmd = { "whytac", "lsp" } }
    if vim.lsp.start then
      vim.lsp.start(config)
    else
      client = client or vim.lsp.start_client(config)
      vim.lsp.buf_attach_client(event.buf, client)
    end
  end,
})
