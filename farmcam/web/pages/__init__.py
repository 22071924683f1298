"""One module for each page, with its template in `templates`. `correcting` takes the corrections."""
