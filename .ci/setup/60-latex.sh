# A paper's macros, tables and figures are compiled with real pdfTeX, and its pages read back.
apt_install texlive-latex-base texlive-latex-recommended poppler-utils # the second for booktabs
