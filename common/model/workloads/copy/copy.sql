COPY target FROM 'rows.txt';
