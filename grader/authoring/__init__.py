"""Starting a lab, proving it and handing it out."""
