"""The experiments of the five papers, with each paper's figure beside ours."""
