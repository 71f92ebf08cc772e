;;; whytac beside Proof General, through Eglot  -*- lexical-binding: t -*-
;; Put this in init.el.  `M-x eglot-code-actions' then lists the suggestions.
(require 'eglot)
(add-to-list 'eglot-server-programs '(coq-mode . ("whytac" "lsp")))
(add-hook 'coq-mode-hook #'eglot-ensure)
