"""Which files count as the data of a user's function."""

import ast

import pytest

from pipelines.project.data_files import data_files

FILES = "pairs.csv out.csv gold.db de[1].txt gold/en.tsv gold/de.tsv gold/old/x.json other/en.tsv"


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("open('pairs.csv').read().split('a')", "pairs.csv"),
        ("pd.read_csv('pairs.csv').to_numpy()", "pairs.csv"),
        ("pd.read_csv('pairs.csv').to_csv('out.csv')", "pairs.csv"),
        ("open(f'{HERE}/pairs.csv')", "pairs.csv"),
        ("open(HERE + '/gold/en.tsv')", "gold/en.tsv"),
        ("open('de[1].txt')", "de[1].txt"),
        ("sqlite3.connect('gold.db')", "gold.db"),
        ("open(os.path.join(HERE, 'gold', 'en.tsv'))", "gold/en.tsv"),
        ("HERE / 'gold' / 'old' / 'x.json'", "gold/old/x.json"),
        ("open(f'gold/{language}.tsv')", "gold/de.tsv gold/en.tsv"),
        ("open('gold/%s.tsv' % language)", "gold/de.tsv gold/en.tsv"),
        ("open('gold/' + language + '.tsv')", "gold/de.tsv gold/en.tsv"),
        ("open('pa{}.csv'.format(rest))", "pairs.csv"),
        ("open(f'pa{rest}.csv')", "pairs.csv"),
        ("Path('gold').glob('*.tsv')", "gold/de.tsv gold/en.tsv"),
        ("glob('*.csv'); Path('out.csv').write_text(text)", "pairs.csv"),
        ("open('pairs.csv'); open(f'{name}.csv', mode='w')", "pairs.csv"),
        ("open('pairs.csv')\nopen('pairs.csv', 'w')", "pairs.csv"),  # each line is a module
        ("line.split('/') + line.split('.') + ['\\0', '..', 'missing.csv']", ""),
    ],
)
def test_a_file_is_found_however_its_name_is_put_together(tmp_path, code, expected):
    for file in map(tmp_path.joinpath, FILES.split()):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    modules = [list(ast.walk(ast.parse(line))) for line in code.splitlines()]
    found = data_files(modules, [tmp_path])
    assert [str(file.relative_to(tmp_path)) for file in found] == expected.split()
