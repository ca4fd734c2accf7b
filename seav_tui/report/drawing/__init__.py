"""Pictures: the report as a web page, its charts as a paper's figures, and a graph as SVG."""
